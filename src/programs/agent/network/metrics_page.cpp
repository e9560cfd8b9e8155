#include "programs/agent/network/metrics_page.h"

#include <algorithm>

#include "base/os/clock.h"
#include "base/os/host.h"
#include "output/metrics/gpu_series.h"

namespace crossjack::network {
namespace {

// Names and meanings are those of the cgroup exporter that Jobstats uses. Here "rss" includes shared
// memory, so there is no separate series for that.
void add_jobstats_series(views::Exposition& page, const MetricsSnapshot& snapshot) {
  const auto add = [&](const char* name, std::string_view help, const auto& value) {
    page.family(name, help);
    for (const MetricsSnapshot::Job& job : snapshot.jobs)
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
    add(name, metric->help, [which = metric](const MetricsSnapshot::Job& job) { return job.reading[which]; });
  add("cgroup_memory_used_bytes", "Memory in use, with page cache", [](const MetricsSnapshot::Job& job) {
    Figure used = job.reading["memory_used_bytes"];
    add_to(used, job.reading["memory_cache_bytes"]);
    return used;
  });
  add("cgroup_memory_total_bytes", "The memory limit, or else the node's memory",
      [&](const MetricsSnapshot::Job& job) {
        return job.reading["memory_limit_bytes"] ? job.reading["memory_limit_bytes"]
                                                 : snapshot.node["node_memory_total_bytes"];
      });
  add("cgroup_uid", "The job's owner", [](const MetricsSnapshot::Job& job) { return Figure(job.uid); });
}

}  // namespace

std::string MetricsPage::user_of(std::optional<std::uint32_t> uid) {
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

void MetricsPage::add_jobs(views::Exposition& page, const MetricsSnapshot& snapshot) {
  std::vector<std::string> names;
  names.reserve(snapshot.jobs.size());
  for (const MetricsSnapshot::Job& job : snapshot.jobs)
    names.push_back(labels(
        {{"cluster", job.cluster}, {"node", job.node}, {"jobid", job.id}, {"user", user_of(job.uid)}}));
  for (const Metric metric : all_metrics) {
    if (!metric->is_exported) continue;
    page.family(views::exported_name(metric), metric->help);
    for (std::size_t i = 0; i < names.size(); ++i) page.sample(names[i], snapshot.jobs[i].reading[metric]);
  }
}

void MetricsPage::add_node(views::Exposition& page, const MetricsSnapshot& snapshot, bool shows_jobs) const {
  const std::string node = labels({{"cluster", cluster_}, {"node", snapshot.nodes.front()}});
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
    page.sample(labels({{"cluster", cluster_}, {"node", name}}),
                static_cast<double>(std::ranges::count(snapshot.jobs, name, &MetricsSnapshot::Job::node)));
  add("crossjack_agent_last_sample_timestamp_seconds", "When the agent last sampled", snapshot.sampled_at);
  add("crossjack_agent_jobs_shown", "Whether this scrape had the token, and so has the jobs' series",
      shows_jobs ? 1 : 0);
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
  for (const MetricsSnapshot::Probe& probe : snapshot.probes)
    page.sample(node + "," + labels({{"probe", probe.name}}), probe.works ? 1 : 0);
  page.family("crossjack_probe_duration_seconds_total", "Time that the probe has taken");
  for (const MetricsSnapshot::Probe& probe : snapshot.probes)
    page.sample(node + "," + labels({{"probe", probe.name}}), probe.seconds);
}

std::string MetricsPage::text(const MetricsSnapshot& snapshot, bool shows_jobs) {
  views::Exposition page;
  const views::GpuPlace place{cluster_, snapshot.nodes.front(), [this](auto uid) { return user_of(uid); }};
  if (shows_jobs) {
    add_jobs(page, snapshot);
    views::add_job_gpu_series(page, snapshot.gpus, place);
  }
  if (jobstats_series_) {
    add_jobstats_series(page, snapshot);
    views::add_jobstats_gpu_series(page, snapshot.gpus, place);
  }
  views::add_gpu_series(page, snapshot.gpus, place);
  add_node(page, snapshot, shows_jobs);
  return page.take();
}

}  // namespace crossjack::network
