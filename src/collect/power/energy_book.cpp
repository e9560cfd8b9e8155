#include "collect/power/energy_book.h"

#include <algorithm>

#include "base/os/kernel_text.h"
#include "model/accumulate.h"

namespace crossjack {
namespace {

struct CpuTimes {
  Figure busy_seconds;
  double cpus = 0;
};

// "cpu USER NICE SYSTEM IDLE IOWAIT IRQ SOFTIRQ ...", and then a line for each CPU.
CpuTimes parse_cpu_times(std::string_view text) {
  const auto all = take_until(text, '\n');
  CpuTimes times;
  if (word_at(all, 0) != "cpu") return times;
  for (const int column : {1, 2, 3, 6, 7})
    add_to(times.busy_seconds, scaled(parse_count(word_at(all, column)), clock_tick));
  for (; text.starts_with("cpu"); take_until(text, '\n')) ++times.cpus;
  return times;
}

}  // namespace

EnergyBook::EnergyBook(EnergyOptions options, const std::string& root, const Clock& clock)
    : options_(std::move(options)), meter_(options_, root, clock) {
  const Dir top(root);
  cpu_times_ = top.file("proc/stat");
  rated_watts_ = rated_cpu_watts(top);
  if (rated_watts_) cpus_ = parse_cpu_times(cpu_times_.read().value_or("")).cpus;
  memory_bytes_ = parse_keyed(top.read("proc/meminfo").value_or(""), {"MemTotal:"})[0].value_or(0) * kibibyte;
}

Figure EnergyBook::idle_watts() const {
  const auto seen = idle_watts_seen_.find(meter_name_);
  return options_.idle_watts || seen == idle_watts_seen_.end() ? options_.idle_watts : seen->second;
}

// Until the node has been seen idle, its power is taken to rise as the model's does.
double EnergyBook::idle_joules(const EnergyLedger::Period& period) {
  constexpr double idle_load = 0.01;
  constexpr Seconds long_enough = 10;
  const Seconds length = period.span.length();
  const double load = std::min(1.0, ratio(period.busy_cpu_seconds, period.cpus * length).value_or(0));
  lull_ = load <= idle_load && lull_.meter == meter_name_
              ? Lull{meter_name_, lull_.seconds + length, lull_.joules + period.joules}
              : Lull{meter_name_};
  if (lull_.seconds >= long_enough && lull_.joules > 0)
    idle_watts_seen_[meter_name_] = lull_.joules / lull_.seconds;
  if (const Figure known = idle_watts()) return *known * length;
  const double share = options_.model.idle_share;
  return period.joules * share / (share + (1 - share) * load);
}

void EnergyBook::settle(Timestamp now, const GpuBook& gpus, Tenants tenants) {
  const auto metered = meter_.take(now);
  const CpuTimes times = parse_cpu_times(cpu_times_.read().value_or(""));
  const Span span{std::exchange(settled_at_, now), now};
  const Figure busy_before = std::exchange(busy_cpu_seconds_, times.busy_seconds);
  cpus_ = times.cpus;
  const double by_gpus = gpus.joules_by(now) - gpu_joules_;
  gpu_joules_ += by_gpus;
  if (!busy_before || !times.busy_seconds) return;

  EnergyLedger::Period period{.span = span,
                              .metered = metered.has_value(),
                              .cpus = cpus_,
                              .busy_cpu_seconds = std::max(0.0, *times.busy_seconds - *busy_before)};
  meter_name_ = metered ? metered->meter : "model";
  watts_ = metered ? ratio(metered->joules, span.length()) : std::nullopt;
  if (metered) {
    period.joules = std::max(0.0, metered->joules - (metered->includes_gpus ? by_gpus : 0));
    // The GPUs' figures come at other moments than the meter's, so GPU energy beyond this reading is
    // subtracted from the next ones. That carry-over is bounded, for a meter that always reads less than its
    // GPUs.
    raise_to(highest_watts_, watts_);
    if (metered->includes_gpus)
      gpu_joules_ -= std::clamp(by_gpus - metered->joules, 0.0, highest_watts_.value_or(0) * minute);
    period.idle_joules = idle_joules(period);
    for (const Tenant& tenant : tenants) {
      if (std::ranges::count(tenant.usage.meters, meter_name_) == 0)
        tenant.usage.meters.push_back(meter_name_);
      tenant.usage.meter_includes_gpus = metered->includes_gpus;
    }
  } else {
    Holding node{cpus_ * span.length(), 0, memory_bytes_ / gibibyte * span.length()};
    period.idle_joules = options_.model.host_joules(node, rated_watts_per_cpu());
    node.busy_cpu_seconds = period.busy_cpu_seconds;
    period.joules = options_.model.host_joules(node, rated_watts_per_cpu());
  }
  ledger_.deposit(period, tenants);
}

void EnergyBook::charge(const Tenant& tenant) {
  NodeUsage& usage = tenant.usage;
  DeviceShare& device_share = tenant.device_share;
  if (!is_kept()) return;
  ledger_.draw(tenant);
  const Timestamp until = std::max(usage.started_at, std::min(settled_at_, tenant.life().to));
  const Span span{std::exchange(device_share.charged_until, until)
                      .value_or(device_share.was_running ? until : usage.started_at),
                  until};
  const Owed owed = std::exchange(device_share.owed, {});
  const auto record = [&](Metric metric, Span over, double value) {
    record_span(usage.tally, usage.timelines, metric, over, value);
  };
  if (span.length() > 0 || owed.host_joules + owed.gpu_joules > 0)
    record("energy_joules", span, owed.host_joules + owed.gpu_joules);
  if (owed.metered_seconds > 0 || owed.metered_joules > 0)
    record("metered_joules", {until - owed.metered_seconds, until}, owed.metered_joules);
  if (!device_share.was_running && owed.metered_seconds > 0) usage.idle_guess.node_cpus = cpus_;
  // A confined job's first moments, before its CPUs were read, are too short to matter.
  if (owed.idle_guess.node_joules > 0 && !usage.tally.value("cpus") && !device_share.owns)
    usage.idle_guess = {usage.idle_guess.charged_joules + owed.idle_guess.charged_joules,
                        usage.idle_guess.node_joules + owed.idle_guess.node_joules,
                        owed.idle_guess.node_cpus};
  device_share.gpu_watts = ratio(owed.gpu_joules, owed.gpu_seconds).value_or(device_share.gpu_watts);
  if (span.length() >= shortest_rate_interval)
    record("power_watts", span, owed.host_joules / span.length() + device_share.gpu_watts);
}

Timestamp EnergyBook::next_due() const {
  constexpr Seconds longest_safe_wait = 40;  // The narrowest RAPL counters take 65 s to wrap at 1 kW.
  return meter_.has_counters() ? settled_at_ + longest_safe_wait : std::numeric_limits<Timestamp>::infinity();
}

}  // namespace crossjack
