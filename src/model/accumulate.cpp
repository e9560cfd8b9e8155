#include "model/accumulate.h"

#include <algorithm>
#include <tuple>

namespace crossjack {
namespace {

constexpr std::size_t most_programs = 12;

// The most memory that is certain to have been used so far. A spike between samples shows as a rise in
// the kernel's high-water mark that neither the cache nor new I/O can account for. It is noted at once,
// since cache that comes later would hide it.
Figure certain_memory_peak(const Tally& tally, const Reading& reading) {
  Figure peak = tally.value("memory_peak_bytes");
  raise_to(peak, reading["memory_peak_bytes"]);
  const Figure used = reading["memory_used_bytes"];
  raise_to(peak, used);
  const Figure mark = reading["memory_high_water_bytes"];
  if (!used || !mark || *mark <= tally.value("memory_high_water_bytes").value_or(0)) return peak;

  const auto growth = [&](Metric metric) {
    return std::max(0.0, reading[metric].value_or(0) - tally.value(metric).value_or(0));
  };
  const Bytes io = std::max(growth("read_bytes"), growth("storage_read_bytes")) +
                   std::max(growth("write_bytes"), growth("storage_write_bytes"));
  const Bytes cache =
      std::max(tally.value("memory_cache_bytes").value_or(0) + io, reading["memory_cache_bytes"].value_or(0));
  const Bytes kernel =
      std::max(tally.peak("memory_kernel_bytes").value_or(0), reading["memory_kernel_bytes"].value_or(0));
  raise_to(peak, *mark - cache - kernel);
  return peak;
}

Stat first_stat(Metric metric, double reading, const Moment& moment) {
  if (metric->kind == Kind::gauge) return {.value = reading, .read_at = moment.now};
  if (metric->scope == Scope::node) return {.read_at = moment.now, .origin = reading};
  if (moment.origin) return {.read_at = *moment.origin};
  return {.value = reading, .read_at = moment.now};
}

// Moves a counter's total on and returns the increase. The total never falls.
double advance(Stat& stat, Metric metric, double reading) {
  // A node's counter falls when a device or a mount goes away.
  if (metric->scope == Scope::node && reading - stat.origin < stat.value) stat.origin = reading - stat.value;
  const double increase = std::max(0.0, reading - stat.origin - stat.value);
  if (increase > 0) stat.value = reading - stat.origin;
  return increase;
}

void record(Tally& tally, Timelines* timelines, Metric metric, double reading, const Moment& moment) {
  auto& slot = tally.stats[metric];
  Stat& stat = slot ? *slot : slot.emplace(first_stat(metric, reading, moment));
  const Span interval{stat.read_at, moment.now};
  const bool measured = interval.length() > 0 && stat.read_at >= moment.measured_since;
  stat.read_at = moment.now;

  double level = stat.value;
  if (metric->kind == Kind::counter) {
    const double increase = advance(stat, metric, reading);
    level = measured ? increase / interval.length() : 0;
    if (measured && interval.length() >= shortest_rate_interval) {
      raise_to(stat.peak, level);
      if (timelines != nullptr && !metric->series.empty()) stat.rate = level;
    }
  } else {
    stat.value = reading;
    raise_to(stat.peak, reading);
  }
  if (!measured) return;
  stat.integral += level * interval.length();
  stat.seconds += interval.length();
  if (timelines != nullptr && !metric->series.empty()) timeline_of(*timelines, metric).add(interval, level);
}

void record_programs(std::vector<Program>& programs, const std::vector<Program>& seen) {
  for (const Program& program : seen) {
    const auto known = std::ranges::find(programs, program.name, &Program::name);
    if (known == programs.end()) {
      programs.push_back(program);
    } else {
      known->cpu_seconds += program.cpu_seconds;
      known->peak_resident_bytes = std::max(known->peak_resident_bytes, program.peak_resident_bytes);
    }
    std::ranges::sort(programs, std::greater{}, [](const Program& each) {
      return std::tie(each.cpu_seconds, each.peak_resident_bytes);
    });
    if (programs.size() > most_programs) programs.pop_back();
  }
}

// The rise over the last buckets, if each quarter of them has its share of it.
Figure steady_rise(const Timeline& timeline, std::size_t count) {
  const std::size_t quarter = count / 4;
  if (quarter < 2 || static_cast<double>(count) * timeline.width() < 4) return std::nullopt;
  std::array<double, 4> means{};
  auto bucket = timeline.buckets().end() - static_cast<std::ptrdiff_t>(4 * quarter);
  for (double& mean : means)
    for (std::size_t i = 0; i < quarter; ++i, ++bucket) {
      if (bucket->seconds <= 0) return std::nullopt;
      mean += bucket->mean / static_cast<double>(quarter);
    }
  const Bytes rise = means[3] - means[0];
  const auto pauses = [&](double before, double after) { return after - before < rise / 8; };
  if (rise < 8 * mebibyte || std::ranges::adjacent_find(means, pauses) != means.end()) return std::nullopt;
  return rise / (3 * static_cast<double>(quarter) * timeline.width());
}

}  // namespace

void record_span(Tally& tally, Timelines& timelines, Metric metric, Span span, double value,
                 std::uint32_t gpu) {
  Stat& stat = tally.stats[metric] ? *tally.stats[metric] : tally.stats[metric].emplace();
  const bool is_counter = metric->kind == Kind::counter;
  stat.value = is_counter ? stat.value + value : value;
  stat.integral += is_counter ? value : value * span.length();
  stat.seconds += span.length();
  stat.read_at = span.to;
  if (!is_counter) raise_to(stat.peak, value);
  if (!metric->series.empty()) timeline_of(timelines, metric, gpu).add(span, value);
}

Figure memory_growth_in(const Timelines& timelines) {
  const auto series = std::ranges::find(timelines, Metric("memory_used_bytes"), &Series::metric);
  if (series == timelines.end()) return std::nullopt;
  const std::size_t buckets = series->timeline.buckets().size();
  const Figure recent = steady_rise(series->timeline, buckets / 8);
  return recent ? recent : steady_rise(series->timeline, buckets / 2);
}

void accumulate(Tally& tally, Timelines* timelines, const Sample& sample, const Moment& moment) {
  const Figure peak = certain_memory_peak(tally, sample.reading);
  for (const Metric metric : all_metrics) {
    const Figure reading = metric == Metric("memory_peak_bytes") ? peak : sample.reading[metric];
    if (reading) record(tally, timelines, metric, *reading, moment);
  }
  if (!sample.cores.empty()) tally.cores = sample.cores;
  record_programs(tally.programs, sample.programs);
}

}  // namespace crossjack
