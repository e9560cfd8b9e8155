#include "programs/agent/metrics_outlet.h"

#include <algorithm>

#include "base/os/clock.h"
#include "base/os/host.h"
#include "base/text.h"
#include "output/metrics/gpu_series.h"

namespace crossjack {
namespace {

const std::vector<Metric>& exported_metrics() {
  static const auto metrics = [] {
    std::vector<Metric> exported;
    std::ranges::copy_if(all_metrics, std::back_inserter(exported),
                         [](Metric metric) { return metric->is_exported; });
    return exported;
  }();
  return metrics;
}

}  // namespace

MetricsOutlet::MetricsOutlet(Options options)
    : options_(std::move(options)),
      server_({.listen = options_.listen,
               .max_body_bytes = 1024,
               .most_connections = 64,
               .readers = 1,
               .writers = 1,
               .request_timeout = 10,
               .idle_timeout = 2 * minute},
              [this](const http::Request& request) { return answer(request); }) {}

void MetricsOutlet::post(const Tracker& tracker, Links links) {
  Snapshot snapshot{{},
                    tracker.node_names(),
                    tracker.node_reading(),
                    tracker.probes(),
                    wall_time(),
                    links,
                    tracker.devices().gpus(),
                    tracker.devices().energy().meter()};
  const auto running = tracker.running();
  snapshot.jobs.reserve(running.size());
  for (const NodeUsage* usage : running) {
    JobSample& job = snapshot.jobs.emplace_back(
        JobSample{usage->key.cluster, usage->key.node, usage->raw_id.empty() ? usage->key.job : usage->raw_id,
                  usage->uid});
    for (const Metric metric : exported_metrics()) job.reading[metric] = usage->over_lifetimes(metric);
    for (const Metric metric : {Metric("cpu_user_seconds"), Metric("cpu_system_seconds")})
      job.reading[metric] = usage->over_lifetimes(metric);
  }
  // A cgroup that was left behind can have the id of a live one, and two equal series would spoil the scrape.
  const auto name = [](const JobSample& job) { return std::tie(job.id, job.node); };
  std::ranges::stable_sort(snapshot.jobs, {}, name);
  snapshot.jobs.erase(std::unique(snapshot.jobs.begin(), snapshot.jobs.end(),
                                  [&](const auto& a, const auto& b) { return name(a) == name(b); }),
                      snapshot.jobs.end());
  auto shared = std::make_shared<const Snapshot>(std::move(snapshot));
  snapshot_.with([&](auto& latest) { latest.swap(shared); });
}

// A directory service may be slow, so this is never asked on the sampling thread.
std::string MetricsOutlet::user_of(std::optional<std::uint32_t> uid) {
  if (!uid) return "";
  const auto [known, is_new] = users_.try_emplace(*uid);
  User& user = known->second;
  constexpr Seconds retry_after = 10;  // A lookup fails also while the service is down.
  if (is_new || (!user.name && uptime() - user.asked_at > retry_after)) {
    user.name = user_name(*uid);
    user.asked_at = uptime();
  }
  return user.name.value_or(std::to_string(*uid));
}

void MetricsOutlet::add_jobs(views::Exposition& page, const Snapshot& snapshot) {
  std::vector<std::string> names;
  names.reserve(snapshot.jobs.size());
  for (const JobSample& job : snapshot.jobs)
    names.push_back(labels(
        {{"cluster", job.cluster}, {"node", job.node}, {"jobid", job.id}, {"user", user_of(job.uid)}}));
  for (const Metric metric : exported_metrics()) {
    page.family(views::exported_name(metric), metric->help);
    for (std::size_t i = 0; i < names.size(); ++i) page.sample(names[i], snapshot.jobs[i].reading[metric]);
  }
}

// Names and meanings are those of the cgroup exporter that Jobstats uses. Here "rss" includes shared
// memory, so there is no separate series for that.
void MetricsOutlet::add_jobstats_series(views::Exposition& page, const Snapshot& snapshot) {
  const auto add = [&](const char* name, std::string_view help, const auto& value) {
    page.family(name, help);
    for (const JobSample& job : snapshot.jobs)
      page.sample(
          labels(
              {{"cluster", job.cluster}, {"node", job.node}, {"jobid", job.id}, {"step", ""}, {"task", ""}}),
          value(job));
  };
  for (const auto& [name, metric] : {std::pair("cgroup_cpu_total_seconds", Metric("cpu_seconds")),
                                     std::pair("cgroup_cpu_user_seconds", Metric("cpu_user_seconds")),
                                     std::pair("cgroup_cpu_system_seconds", Metric("cpu_system_seconds")),
                                     std::pair("cgroup_cpus", Metric("cpus")),
                                     std::pair("cgroup_memory_rss_bytes", Metric("memory_used_bytes")),
                                     std::pair("cgroup_memory_cache_bytes", Metric("memory_cache_bytes")),
                                     std::pair("cgroup_memory_fail_count", Metric("oom_kills"))})
    add(name, metric->help, [which = metric](const JobSample& job) { return job.reading[which]; });
  add("cgroup_memory_used_bytes", "Memory in use, with page cache", [](const JobSample& job) {
    Figure used = job.reading["memory_used_bytes"];
    add_to(used, job.reading["memory_cache_bytes"]);
    return used;
  });
  add("cgroup_memory_total_bytes", "The memory limit, or else the node's memory", [&](const JobSample& job) {
    return job.reading["memory_limit_bytes"] ? job.reading["memory_limit_bytes"]
                                             : snapshot.node["node_memory_total_bytes"];
  });
  add("cgroup_uid", "The job's owner", [](const JobSample& job) { return Figure(job.uid); });
}

void MetricsOutlet::add_node(views::Exposition& page, const Snapshot& snapshot) const {
  const std::string node = labels({{"cluster", options_.cluster}, {"node", snapshot.nodes.front()}});
  for (const Metric metric : all_metrics) {
    if (metric->scope != Scope::node) continue;
    page.family(views::exported_name(metric), metric->help);
    page.sample(node, snapshot.node[metric]);
  }
  const auto add = [&](const char* name, const char* help, Figure value) {
    page.family(name, help);
    page.sample(node, value);
  };
  page.family("crossjack_node_jobs", "Jobs with a cgroup here");
  for (const std::string& name : snapshot.nodes)
    page.sample(labels({{"cluster", options_.cluster}, {"node", name}}),
                static_cast<double>(std::ranges::count(snapshot.jobs, name, &JobSample::node)));
  add("crossjack_agent_last_sample_timestamp_seconds", "When the agent last sampled", snapshot.sampled_at);
  add("crossjack_agent_server_up", "Whether the last report reached the server", snapshot.links.server);
  add("crossjack_agent_redis_up", "Whether the last write reached Redis", snapshot.links.redis);
  add("crossjack_agent_spool_jobs", "Finished jobs that wait for the server", snapshot.links.spool_jobs);
  add("crossjack_agent_spool_used_ratio", "How full the spool is; at 1 it drops its oldest jobs",
      snapshot.links.spool_fullness);
  add("crossjack_agent_spool_dropped_jobs_total", "Finished jobs that a full spool has dropped",
      snapshot.links.spool_dropped);
  page.family("crossjack_node_energy_info", "The meter that energy comes from, or the model");
  page.sample(node + "," + labels({{"meter", snapshot.meter}}), 1);
  page.family("crossjack_agent_build_info", "The agent's version");
  page.sample(node + "," + labels({{"version", CROSSJACK_VERSION}}), 1);
  page.family("crossjack_probe_success", "Whether the probe could read all that it should");
  for (const Tracker::Probe& probe : snapshot.probes)
    page.sample(node + "," + labels({{"probe", probe.name}}), probe.works ? 1 : 0);
  page.family("crossjack_probe_duration_seconds_total", "Time that the probe has taken");
  for (const Tracker::Probe& probe : snapshot.probes)
    page.sample(node + "," + labels({{"probe", probe.name}}), probe.seconds);
}

http::Response MetricsOutlet::answer(const http::Request& request) {
  std::string_view target = request.target;
  if (request.method == "POST" || take_until(target, '?') != "/metrics")
    return {404, {}, "The agent serves only GET /metrics.\n"};
  const auto snapshot = snapshot_.with([](const auto& latest) { return latest; });
  if (!snapshot) return {503, {}, "The first sample is not done yet.\n"};
  views::Exposition page;
  add_jobs(page, *snapshot);
  if (options_.jobstats_series) add_jobstats_series(page, *snapshot);
  const views::GpuPlace place{options_.cluster, snapshot->nodes.front(),
                              [this](auto uid) { return user_of(uid); }};
  views::add_gpu_series(page, snapshot->gpus, place);
  if (options_.jobstats_series) views::add_jobstats_gpu_series(page, snapshot->gpus, place);
  add_node(page, *snapshot);
  return {200, {{"content-type", views::exposition_type}}, page.take()};
}

}  // namespace crossjack
