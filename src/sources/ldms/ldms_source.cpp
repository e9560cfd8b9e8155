#include "sources/ldms/ldms_source.h"

#include <algorithm>

#include "base/error.h"
#include "base/hostlist.h"
#include "base/text.h"
#include "model/accumulate.h"
#include "model/report.h"
#include "sources/ldms/samples.h"

namespace crossjack {
namespace {

constexpr std::size_t most_ldms_runs = 50;
constexpr Seconds longest_sampling_period = 2 * minute;
constexpr auto cpu_counters =
    std::to_array<Metric>({"cpu_seconds", "cpu_user_seconds", "cpu_system_seconds"});
constexpr auto memory_gauges = std::to_array<Metric>({"memory_used_bytes", "memory_cache_bytes"});

struct LdmsNode {
  std::map<Timestamp, std::array<double, cpu_counters.size()>> cpu;
  std::map<Timestamp, std::array<Figure, memory_gauges.size()>> memory;
  Figure cpus;
  bool had_other_job = false;
  bool has_all_memory_samples = true;

  void take(const ldms::NodeSample& sample, Span life, const Run& run) {
    const Reading& reading = sample.reading;
    if (reading["cpu_seconds"])
      std::ranges::transform(cpu_counters, cpu[sample.time].begin(),
                             [&](Metric metric) { return reading[metric].value_or(0); });
    raise_to(cpus, reading["cpus"]);
    if (sample.time <= life.from || sample.time > life.to) return;
    if (reading["memory_used_bytes"])
      std::ranges::transform(memory_gauges, memory[sample.time].begin(),
                             [&](Metric metric) { return reading[metric]; });
    if (reading["memory_used_bytes"] && sample.is_one_of_few) has_all_memory_samples = false;
    // The job before or after may be named for a moment at either end.
    constexpr Seconds handover = 2;
    had_other_job |= sample.job_id > 0.0 && sample.job_id != to_number<double>(run.raw_id) &&
                     sample.time > life.from + handover && sample.time < life.to - handover;
  }

  // Samplers keep time of their own, so what the counters read at the run's two ends is worked out.
  void cut_to(Span life) {
    for (const Timestamp edge : {life.from, life.to}) {
      const auto after = cpu.lower_bound(edge);
      if (after == cpu.begin() || after == cpu.end() || after->first == edge) continue;
      const auto& [from, before] = *std::prev(after);
      auto between = before;
      for (std::size_t i = 0; i < between.size(); ++i)
        between[i] += std::max(0.0, after->second[i] - before[i]) * (edge - from) / (after->first - from);
      cpu[edge] = between;
    }
    std::erase_if(cpu, [&](const auto& entry) { return entry.first < life.from || entry.first > life.to; });
  }

  // A pause of many usual periods is a gap.
  [[nodiscard]] Seconds longest_pause() const {
    std::vector<Seconds> pauses;
    for (auto later = std::next(cpu.begin()); later != cpu.end(); ++later)
      pauses.push_back(later->first - std::prev(later)->first);
    std::ranges::sort(pauses);
    return 3 * pauses[pauses.size() / 2] + 2;
  }
};

NodeUsage usage_of(const LdmsNode& node, const Run& run, const std::string& name, Span life, Watch& watch) {
  const Seconds longest_pause = node.longest_pause();
  const Span seen{node.cpu.begin()->first, node.cpu.rbegin()->first};
  NodeUsage usage{.key = {run.cluster, name, run.raw_id},
                  .raw_id = run.raw_id,
                  .started_at = seen.from,
                  .sampled_at = seen.to};
  if (run.ended_at) usage.ended_at = life.to;
  usage.complete = run.ended_at && life.to - seen.to <= longest_pause;
  // Files are written some time after their samples, and a running job's last moments are not due yet.
  watch.live = !run.ended_at && life.to - seen.to <= longest_pause + minute;
  Moment moment{seen.from, 0, seen.from};
  Sample counted;
  auto before = node.cpu.begin()->second;
  for (const auto& [time, counters] : node.cpu) {
    if (time - moment.now > longest_pause) {
      moment.measured_since = time;
    } else {
      watch.spans.add({moment.now, time});
    }
    moment.now = time;
    for (std::size_t i = 0; i < counters.size(); ++i)
      add_to(counted.reading[cpu_counters[i]], std::max(0.0, counters[i] - before[i]));
    before = counters;
    accumulate(usage.tally, &usage.timelines, counted, moment);
  }
  Timestamp until = seen.from;
  for (const auto& [time, gauges] : node.memory) {
    const Span span{std::max(std::exchange(until, time), time - longest_pause), time};
    for (std::size_t i = 0; i < gauges.size(); ++i)
      if (const Figure bytes = gauges[i])
        record_span(usage.tally, usage.timelines, memory_gauges[i], span, *bytes);
    if (node.has_all_memory_samples)
      record_span(usage.tally, usage.timelines, "memory_peak_bytes", span, gauges.front().value_or(0));
  }
  return usage;
}

void read_run(MeasuredRun& measured, const std::vector<std::string>& paths, NodeSize size, Timestamp now) {
  const Run& run = measured.record;
  const Span life = allocation_span(run, now);
  const std::vector<std::string> names = nodes_of(run);
  ldms::Wanted wanted{{life.from - longest_sampling_period, life.to + longest_sampling_period}};
  for (const std::string& name : names) wanted.nodes.emplace(short_host_name(name));
  std::map<std::string, LdmsNode, std::less<>> nodes;
  for (const std::string& path : paths)
    ldms::read_path(path, wanted,
                    [&](const ldms::NodeSample& sample) { nodes[sample.node].take(sample, life, run); });

  const Figure cpus_on_each = ratio(run.cpus, static_cast<double>(names.size()));
  std::vector<NodeUsage> usages;
  std::map<std::string, Watch> watches;
  bool had_them_alone = true;
  for (const std::string& name : names) {
    LdmsNode& node = nodes[std::string(short_host_name(name))];
    node.cut_to(life);
    if (node.cpu.size() < 2) continue;
    const Figure all_cpus = size.cpus ? size.cpus : node.cpus;
    had_them_alone = had_them_alone && !node.had_other_job && all_cpus && cpus_on_each >= all_cpus;
    usages.push_back(usage_of(node, run, name, life, watches[name]));
  }
  if (usages.empty()) throw Error("its files have no procstat samples of this job's nodes and time");
  if (!had_them_alone) {
    measured.whole_nodes = std::move(usages);
    return;
  }
  measured.usages = std::move(usages);
  measured.watches = std::move(watches);
  measured.outside_source = source::ldms;
}

}  // namespace

void add_from_ldms(Job& job, const std::vector<std::string>& paths,
                   const std::function<NodeSize(const Run&)>& node_size_of) {
  const std::vector<MeasuredRun*> runs = unmeasured_runs(job);
  for (MeasuredRun* run : runs) {
    try {
      if (runs.size() > most_ldms_runs)
        throw Error("it is read for {} tasks at most; ask for one by its id", most_ldms_runs);
      read_run(*run, paths, node_size_of(run->record), job.now);
    } catch (const Error& error) {
      run->hints.push_back(fmt::format("Nothing is from LDMS: {}.", error.what()));
    }
  }
}

}  // namespace crossjack
