#include "sources/prometheus/exporter_source.h"

#include <algorithm>

#include "base/error.h"
#include "base/hostlist.h"
#include "base/text.h"
#include "model/accumulate.h"
#include "model/report.h"
#include "sources/prometheus/prometheus.h"

namespace crossjack {
namespace {

constexpr double most_steps = 120;
constexpr std::size_t most_runs = 50;
constexpr std::size_t most_nodes_with_totals = 200;

// One node's readings, by the end of their step.
using Readings = std::map<Timestamp, Reading>;

class RunReader {
 public:
  RunReader(Prometheus& prometheus, const Settings& settings, const Run& run, Timestamp now)
      : prometheus_(prometheus),
        run_(run),
        life_(allocation_span(run, now)),
        scrape_(settings.number("prometheus.scrape_interval")),
        // With a whole number of scrapes in each step, a steady load looks steady.
        step_(scrape_ * std::max(1.0, std::ceil(life_.length() / most_steps / scrape_))) {
    if (const std::string& label = settings.text("prometheus.cluster_label"); label != "none")
      cluster_ = Prometheus::equals(label, run.cluster) + ",";
    for (const std::string& name : nodes_of(run)) nodes_[std::string(short_host_name(name))].first = name;
  }

  void read_into(MeasuredRun& run) {
    read("cpu_seconds", of_job("last_over_time", "cgroup_cpu_total_seconds"));
    if (std::ranges::all_of(nodes_, [](const auto& node) { return node.second.second.empty(); })) {
      run.hints.emplace_back(
          "Prometheus has nothing on this job from its nodes; `crossjack doctor` checks the labels.");
      return;
    }
    read("cpus", of_job("max_over_time", "cgroup_cpus"));
    read("memory_limit_bytes", of_job("max_over_time", "cgroup_memory_total_bytes"));
    read("memory_cache_bytes", of_job("max_over_time", "cgroup_memory_cache_bytes"));
    read("memory_used_bytes", memory_used());
    read_node_totals();
    for (const auto& [short_name, node] : nodes_)
      if (!node.second.empty()) add_usage(run, node.first, node.second);
    run.outside_source = source::prometheus;
    const auto is_sparse = [&](const auto& node) {
      const Readings& readings = node.second.second;
      return readings.size() > 1 && readings.rbegin()->first - readings.begin()->first >
                                        2 * step_ * static_cast<double>(readings.size());
    };
    if (std::ranges::any_of(nodes_, is_sparse))
      run.hints.push_back(fmt::format(
          "Prometheus has fewer samples than one in {}; an admin can correct prometheus.scrape_interval.",
          format_duration(scrape_)));
  }

 private:
  // plazonic's fork labels a job by its id, and treydock's original by its cgroup.
  [[nodiscard]] std::string by_id(std::string_view name) const {
    std::vector<std::string> ids = run_.sluids;
    ids.push_back(run_.raw_id);
    return fmt::format(R"({}{{{}jobid=~"{}",step="",task="",cgroup=""}})", name, cluster_,
                       Prometheus::any_of(ids));
  }
  [[nodiscard]] std::string by_path(std::string_view name, std::string_view within = ".*") const {
    return fmt::format(R"({}{{{}cgroup=~"{}/job_{}"}})", name, cluster_, within,
                       Prometheus::any_of({run_.raw_id}));
  }
  [[nodiscard]] std::string window() const { return fmt::format("{:.0f}ms", step_ * 1000); }
  [[nodiscard]] std::string of_job(std::string_view function, std::string_view name) const {
    return fmt::format("{0}({1}[{3}]) or {0}({2}[{3}])", function, by_id(name), by_path(name), window());
  }

  // The fork has shared memory apart. On cgroup v2, the original's "rss" has the page cache in it.
  [[nodiscard]] std::string memory_used() const {
    constexpr std::string_view rss = "cgroup_memory_rss_bytes";
    constexpr std::string_view v2 = ".*slurmstepd.scope";
    return fmt::format("max_over_time((({0} + {1}) or 1 * {0} or ({2} - {3}) or 1 * {4})[{5}:{6:.0f}ms])",
                       by_id(rss), by_id("cgroup_memory_shmem_bytes"), by_path(rss, v2),
                       by_path("cgroup_memory_cache_bytes", v2), by_path(rss), window(), scrape_ * 1000);
  }

  void read_node_totals() {
    if (nodes_.size() > most_nodes_with_totals) return;
    std::vector<std::string> names;
    for (const auto& [name, node] : nodes_) names.push_back(name);
    for (const auto& [metric, name] :
         {std::pair(Metric("node_load"), "node_load1"),
          std::pair(Metric("node_memory_total_bytes"), "node_memory_MemTotal_bytes"),
          std::pair(Metric("node_memory_available_bytes"), "node_memory_MemAvailable_bytes")})
      read(metric, fmt::format(R"(avg_over_time({}{{{}instance=~"{}([.:].*)?"}}[{}]))", name, cluster_,
                               Prometheus::any_of(names), window()));
  }

  // The first query decides which steps a node has. The last step ends with the run.
  void read(Metric metric, const std::string& expression) {
    const Span grid{life_.to - step_ * std::max(0.0, std::ceil(life_.length() / step_) - 1), life_.to};
    for (const Prometheus::Series& series : prometheus_.query(expression, grid, step_)) {
      const auto node = nodes_.find(series.node());
      if (node == nodes_.end()) continue;
      Readings& readings = node->second.second;
      for (const auto& [time, value] : series.points) {
        // Exporters give "no limit" as a huge number.
        const bool is_no_limit = metric == Metric("memory_limit_bytes") && (value == 0 || value > 0x1p55);
        if (!is_no_limit && (metric == Metric("cpu_seconds") || readings.contains(time)))
          raise_to(readings[time][metric], value);
      }
    }
  }

  void add_usage(MeasuredRun& run, const std::string& node, const Readings& readings) const {
    const Seconds longest_gap = 2.5 * step_;
    const Timestamp first = readings.begin()->first;
    const Timestamp last = readings.rbegin()->first;
    NodeUsage usage{.key = {run_.cluster, node, run_.raw_id},
                    .raw_id = run_.raw_id,
                    .started_at = first - life_.from <= longest_gap ? life_.from : first - step_,
                    .sampled_at = life_.to - last <= longest_gap ? life_.to : last};
    if (run_.ended_at) usage.ended_at = life_.to;
    usage.complete = run_.ended_at && usage.sampled_at == life_.to;
    Moment moment{usage.started_at, 0, usage.started_at};
    // The counter runs on through a resize, and the run before that has its count so far.
    Seconds before_restarts = run.follows_resize ? -readings.begin()->second["cpu_seconds"].value_or(0) : 0;
    Seconds previous = 0;
    for (const auto& [time, reading] : readings) {
      if (time - moment.now > longest_gap) {
        moment.measured_since = time;
      } else {
        run.watches[node].spans.add({moment.now, time == last ? usage.sampled_at : time});
      }
      moment.now = time;
      // The counter starts again when Slurm makes the cgroup anew between steps.
      Sample sample{reading};
      const Seconds counted = reading["cpu_seconds"].value_or(previous);
      if (counted < previous) before_restarts += previous;
      previous = counted;
      sample.reading["cpu_seconds"] = before_restarts + counted;
      accumulate(usage.tally, &usage.timelines, sample, moment);
    }
    run.usages.push_back(std::move(usage));
  }

  Prometheus& prometheus_;
  const Run& run_;
  Span life_;
  Seconds scrape_;
  Seconds step_;
  std::string cluster_;
  std::map<std::string, std::pair<std::string, Readings>, std::less<>>
      nodes_;  // With Slurm's name, by short name.
};

}  // namespace

void add_from_prometheus(Job& job, const Settings& settings) {
  if (settings.text("prometheus.url").empty()) return;
  const std::vector<MeasuredRun*> runs = unmeasured_runs(job);
  if (runs.empty()) return;
  try {
    if (runs.size() > most_runs)
      throw Error("it is asked about {} tasks at most; ask for one by its id", most_runs);
    Prometheus prometheus(settings);
    for (MeasuredRun* run : runs) RunReader(prometheus, settings, run->record, job.now).read_into(*run);
  } catch (const Error& error) {
    for (MeasuredRun* run : runs)
      if (run->usages.empty())
        run->hints.push_back(fmt::format("Nothing is from Prometheus: {}.", error.what()));
  }
}

}  // namespace crossjack
