#include "programs/common/site/reporter.h"

#include <algorithm>

#include "analysis/report/job_report.h"
#include "analysis/report/join.h"
#include "base/error.h"
#include "base/net/http.h"
#include "base/text.h"
#include "schedulers/slurm/node/conf.h"
#include "sources/jobstats/js1.h"
#include "sources/ldms/ldms_source.h"
#include "sources/prometheus/exporter_source.h"

namespace crossjack {
namespace {

std::map<std::string, Bytes> sizes_in(const Settings& settings, std::string_view name,
                                      std::string_view what) {
  std::map<std::string, Bytes> sizes;
  for (const auto& [where, keys] : settings.items(name))
    for (const auto& [key, value] : keys)
      if ((sizes[key] = parse_size(value, mebibyte).value_or(0)) <= 0)
        throw UsageError("{}: the memory of a {} must be a size such as 256G, not '{}'", where, what,
                         value.substr(0, 40));
  return sizes;
}

findings::Limits limits_from(const Settings& settings) {
  const auto number = [&](std::string_view key) { return settings.number(fmt::format("advice.{}", key)); };
  return {
      .most_findings = number("most_findings"),
      .memory_per_core = number("memory_per_core"),
      .shortest_run = number("shortest_run"),
      .least_coverage = number("least_coverage"),
      .idle_cpus = number("idle_cpus"),
      .low_cpu_efficiency = number("low_cpu_efficiency"),
      .aimed_cpu_efficiency = number("aimed_cpu_efficiency"),
      .most_threads_per_cpu = number("most_threads_per_cpu"),
      .least_node_balance = number("least_node_balance"),
      .most_io_wait = number("most_io_wait"),
      .most_memory_wait = number("most_memory_wait"),
      .most_idle_end = number("most_idle_end"),
      .least_memory_growth = number("least_memory_growth"),
      .low_memory_efficiency = number("low_memory_efficiency"),
      .least_unused_memory = number("least_unused_memory"),
      .least_unused_sampled_memory = number("least_unused_sampled_memory"),
      .memory_headroom = number("memory_headroom"),
      .low_time_efficiency = number("low_time_efficiency"),
      .least_unused_time = number("least_unused_time"),
      .time_headroom = number("time_headroom"),
      .short_job = number("short_job"),
      .fewest_short_jobs = number("fewest_short_jobs"),
      .job_overhead = number("job_overhead"),
      .fewest_past_runs = number("fewest_past_runs"),
      .idle_gpu = number("idle_gpu"),
      .low_gpu_utilization = number("low_gpu_utilization"),
      .least_gpu_coverage = number("least_gpu_coverage"),
      .cores_per_gpu = number("cores_per_gpu"),
      .smaller_gpus = sizes_in(settings, "advice.smaller_gpus", "GPU"),
  };
}

std::map<std::string, NodeSize> sizes_from(const Settings& settings) {
  std::map<std::string, NodeSize> sizes;
  for (const auto& [what, count] : {std::pair("CPUs", &NodeSize::cpus), std::pair("GPUs", &NodeSize::gpus)})
    for (const auto& [where, keys] : settings.items(fmt::format("advice.node_{}", to_lower(what))))
      for (const auto& [partition, value] : keys)
        if (!((sizes[partition].*count = to_number<std::uint32_t>(value)) > 0.0))
          throw UsageError("{}: the {} of a node must be a whole number, not '{}'", where, what,
                           value.substr(0, 40));
  for (const auto& [partition, bytes] : sizes_in(settings, "advice.node_memory", "node"))
    sizes[partition].memory_bytes = bytes;
  return sizes;
}

std::map<std::string, std::string> links_from(const Settings& settings) {
  auto known = findings::rule_names();
  known.emplace_back("default");
  std::map<std::string, std::string> links;
  for (const auto& [where, keys] : settings.items("advice.links")) {
    for (const auto& [key, url] : keys) {
      std::string rule = to_lower(key.substr(0, 100));
      std::ranges::replace(rule, '_', '-');
      const std::string nearest =
          std::ranges::min(known, {}, [&](const std::string& name) { return edit_distance(rule, name); });
      if (nearest != rule)
        throw UsageError("{}: there is no rule '{}'; did you mean '{}'?", where, rule, nearest);
      if (!url.starts_with("https://") && !url.starts_with("http://"))
        throw UsageError("{}: a link must start with https:// or http://", where);
      links[rule] = url;
    }
  }
  return links;
}

void read_summary(MeasuredRun& run) {
  try {
    run.summary = jobstats::decode(run.record.admin_comment);
  } catch (const Error& error) {
    run.hints.push_back(fmt::format("Its Jobstats summary cannot be read: {}.", error.what()));
  }
}

}  // namespace

Reporter::Reporter(const Settings& settings, std::string carbon_archive)
    : settings_(settings),
      limits_(limits_from(settings)),
      sizes_by_partition_(sizes_from(settings)),
      links_(links_from(settings)),
      notes_(settings.items("advice.notes")),
      tariff_(settings, std::move(carbon_archive)),
      rates_(settings) {
  for (const char* name : {"prometheus.url", "grafana.url"})
    if (const std::string& url = settings.text(name);
        !url.empty() && !url.starts_with("https://") && !url.starts_with("http://"))
      throw UsageError("{} must start with https:// or http://", name);
}

void Reporter::consult_other_sources(Job& job) const {
  add_from_prometheus(job, settings_);
  const auto size_of = [this](const Run& run) { return node_size_of(run); };
  if (const auto paths = settings_.list("ldms.paths"); !paths.empty()) add_from_ldms(job, paths, size_of);
  rates_.add_to(job, size_of);
}

// An array has no one id in Prometheus, so it gets no link.
std::string Reporter::dashboard_url(const Report& report, Timestamp now) const {
  std::string_view base = settings_.text("grafana.url");
  if (base.empty() || report.raw_id.empty() || !report.parts.empty() || !report.start_time || report.undated)
    return "";
  if (base.ends_with('/')) base.remove_suffix(1);
  return fmt::format("{}/d/crossjack-job?var-cluster={}&var-jobid={}&from={:.0f}&to={:.0f}", base,
                     http::percent_encode(report.cluster), report.raw_id,
                     (*report.start_time - minute) * 1000, (report.end_time.value_or(now) + minute) * 1000);
}

NodeSize Reporter::node_size_of(const Run& run) const {
  if (run.scheduler.empty()) return {};
  std::call_once(conf_read_, [&] {
    const auto conf = slurm::Conf::local();
    cluster_ = conf.cluster();
    sizes_by_node_ = conf.node_sizes();
  });
  NodeSize size;
  if (!sizes_by_node_.empty() && !run.on_condor() && (run.cluster == cluster_ || run.cluster.empty())) {
    for (const std::string& node : nodes_of(run)) {
      const auto known = sizes_by_node_.find(node);
      if (known == sizes_by_node_.end()) continue;
      lower_to(size.cpus, known->second.cpus);
      lower_to(size.memory_bytes, known->second.memory_bytes);
      lower_to(size.gpus, known->second.gpus);
    }
  }
  for (const std::string& key : {run.partition, run.cluster + "/" + run.partition}) {
    const auto set = sizes_by_partition_.find(key);
    if (set == sizes_by_partition_.end()) continue;
    for (const auto figure : {&NodeSize::cpus, &NodeSize::memory_bytes, &NodeSize::gpus})
      if (set->second.*figure) size.*figure = set->second.*figure;
  }
  return size;
}

void Reporter::add_links(Report& report) const {
  for (auto* list : {&report.findings, &report.more_findings})
    for (Finding& finding : *list)
      if (const auto link = links_.find(links_.contains(finding.rule) ? finding.rule : "default");
          link != links_.end())
        finding.link = link->second;
  for (auto* members : {&report.parts, &report.runs})
    for (Report& member : *members) add_links(member);
}

Report Reporter::report(Job job) const {
  for (JobPart& part : job.parts) {
    for (MeasuredRun& run : part) {
      read_summary(run);
      run.node_size = node_size_of(run.record);
    }
  }
  Report report = report_job(job, limits_, *tariff_.current());
  add_links(report);
  if (report.scheduler.empty()) return report;
  report.site_notes = notes_.notes_on(report);
  report.dashboard_url = dashboard_url(report, job.now);
  return report;
}

}  // namespace crossjack
