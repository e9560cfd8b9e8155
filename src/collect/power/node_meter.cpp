#include "collect/power/node_meter.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "collect/power/sensors.h"

namespace crossjack {

namespace {

// Each reading of a broken ACPI meter can log errors in the kernel. So one that keeps failing is left alone
// for ever longer, and none is read while the node's agent passes its power on.
std::function<ChassisPower()> sparingly(std::function<Figure()> read, std::function<ChassisPower()> agent,
                                        Clock clock) {
  constexpr int failures_allowed = 3;
  constexpr Seconds first_pause = 15 * minute;
  constexpr Seconds longest_pause = 7 * day;
  return [read = std::move(read), agent = std::move(agent), clock = std::move(clock), failures = 0,
          paused_until = Timestamp{0}]() mutable {
    if (clock() < paused_until || (agent && agent().watts)) return ChassisPower{};
    const Figure watts = read();
    failures = watts ? 0 : failures + 1;
    if (failures >= failures_allowed)
      paused_until =
          clock() + std::fmin(first_pause * std::pow(4, failures - failures_allowed), longest_pause);
    return ChassisPower{watts};
  };
}

}  // namespace

void PowerIntegral::advance(Timestamp now) {
  if (now <= at_) return;
  joules_ = joules_ && watts_ && now <= good_until_ ? Figure(*joules_ + *watts_ * (now - at_)) : std::nullopt;
  at_ = now;
}

void PowerIntegral::note(Figure watts, Timestamp now, Seconds good_for) {
  advance(now);
  watts_ = watts;
  good_until_ = now + good_for;
}

Figure PowerIntegral::take(Timestamp now) {
  advance(now);
  return std::exchange(joules_, watts_ ? Figure(0) : std::nullopt);
}

NodeMeter::NodeMeter(const EnergyOptions& options, const std::string& root, const Clock& clock) {
  const Dir top(root);
  const bool has_hwmon = has_hwmon_power(top);
  if (options.agent) add_polled("agent", options.agent, options.meter_interval, clock);
  for (const std::string& name : options.meters) {
    if (name == "cray" || name == "rapl") {
      auto counters = name == "cray" ? cray_counters(top) : rapl_counters(top);
      if (counters.empty()) continue;
      Meter& meter = meters_.emplace_back();
      meter.name = name;
      meter.includes_gpus = name == "cray";
      meter.counts.resize(counters.size());
      meter.counters = std::move(counters);
    } else if (name.starts_with("hwmon") && has_hwmon) {
      const auto read = name == "hwmon" ? hwmon_node_watts : hwmon_cpu_watts;
      add_polled(name, sparingly([read, root] { return read(Dir(root)); }, options.agent, clock),
                 options.meter_interval, clock);
    } else if (const auto& read = name == "ipmi" ? options.ipmi : options.redfish;
               read && !name.starts_with("hwmon")) {
      add_polled(name, read, options.meter_interval, clock);
    }
  }
}

void NodeMeter::add_polled(const std::string& name, std::function<ChassisPower()> read, Seconds interval,
                           const Clock& clock) {
  constexpr Seconds slowest_answer = 10;
  Meter& meter = meters_.emplace_back();
  meter.name = name;
  meter.includes_gpus = name != "hwmon-cpu" && name != "agent";
  meter.polled = std::make_shared<Guarded<Polled>>();
  meter.thread.emplace(
      ThreadOptions{"read a power meter"}, interval,
      [=, read = std::move(read), polled = meter.polled](const std::stop_token& /*stop*/) {
        try {
          const ChassisPower power = read();
          polled->with([&](Polled& kept) {
            kept.integral.note(ratio(power.watts, power.nodes), clock(), 2 * interval + slowest_answer);
            kept.nodes = power.nodes;
            kept.problem =
                power.watts || name.starts_with("hwmon") ? "" : "it reads 0 W, so its metering is off";
          });
        } catch (const std::exception& error) {
          polled->with([&](Polled& kept) { kept.problem = error.what(); });
        }
      });
}

Figure NodeMeter::take_counted(Meter& meter, Seconds elapsed) {
  Figure sum = 0;
  for (std::size_t i = 0; i < meter.counters.size(); ++i) {
    const EnergyCounter& counter = meter.counters[i];
    const Figure count = counter.joules();
    const Figure joules =
        joules_between(std::exchange(meter.counts[i], count), count, counter.wraps_at_joules, elapsed);
    sum = sum && joules ? Figure(*sum + *joules) : std::nullopt;
  }
  if (sum > 0.0 || (sum && elapsed >= 1)) meter.moves = sum > 0.0;
  return meter.moves ? sum : std::nullopt;
}

std::optional<NodeMeter::Metered> NodeMeter::take(Timestamp now) {
  const Seconds elapsed = now - std::exchange(taken_at_, now);
  std::optional<Metered> best;
  for (Meter& meter : meters_) {
    double nodes = 1;
    const Figure joules =
        !meter.polled ? take_counted(meter, elapsed) : meter.polled->with([&](Polled& kept) {
          nodes = kept.nodes;
          return kept.integral.take(now);
        });
    if (joules && !best)
      best = {*joules, nodes > 1 ? fmt::format("{}/{:.0f}", meter.name, nodes) : meter.name,
              meter.includes_gpus};
  }
  return best;
}

bool NodeMeter::has_counters() const {
  return std::ranges::any_of(meters_, [](const Meter& meter) { return !meter.counters.empty(); });
}

std::vector<Sensor> NodeMeter::sensors(const Dir& root) const {
  std::vector<Sensor> all;
  for (const Meter& meter : meters_) {
    if (meter.name == "cray") {
      std::ranges::move(cray_sensors(root), std::back_inserter(all));
    } else if (meter.polled) {
      all.push_back({meter.name, meter.includes_gpus ? "node" : "cpus", std::nullopt,
                     meter.polled->with([](const Polled& kept) { return kept.integral.watts(); })});
    } else {
      for (const EnergyCounter& counter : meter.counters)
        all.push_back({meter.name, counter.name, counter.joules()});
    }
  }
  return all;
}

std::vector<std::string> NodeMeter::problems() const {
  std::vector<std::string> found;
  for (const Meter& meter : meters_)
    if (const std::string problem =
            meter.polled ? meter.polled->with([](const Polled& kept) { return kept.problem; }) : "";
        !problem.empty())
      found.push_back(fmt::format("the {} meter is passed over: {}", meter.name, problem));
  return found;
}

}  // namespace crossjack
