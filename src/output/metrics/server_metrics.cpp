#include "output/metrics/server_metrics.h"

#include "output/metrics/exposition.h"

namespace crossjack::views {
namespace {

struct Cluster : LiveUse {
  Figure jobs;
  Figure live_agents = 0;
  Figure silent_agents = 0;
};

}  // namespace

std::string server_metrics(const std::vector<LiveJob>& jobs, const std::vector<AgentState>& agents,
                           const ServerHealth& health) {
  std::map<std::string, Cluster> clusters;
  for (const AgentState& agent : agents) {
    Cluster& cluster = clusters[agent.cluster];
    add_to(agent.live ? cluster.live_agents : cluster.silent_agents, 1);
  }
  for (const LiveJob& job : jobs) {
    clusters[job.cluster] += job;
    add_to(clusters[job.cluster].jobs, 1);
  }
  // With a live agent, no jobs is a measured zero.
  for (auto& [name, cluster] : clusters)
    if (!cluster.jobs && cluster.live_agents > 0.0)
      cluster.jobs = cluster.cpus = cluster.cpus_busy = cluster.memory_used_bytes =
          cluster.memory_limit_bytes = cluster.power_watts = 0;
  Exposition page;
  const auto add = [&](const char* name, const char* help, Figure Cluster::*figure) {
    page.family(name, help);
    for (const auto& [cluster, totals] : clusters)
      page.sample(labels({{"cluster", cluster}}), totals.*figure);
  };
  add("crossjack_cluster_jobs", "Jobs that agents see", &Cluster::jobs);
  add("crossjack_cluster_cpus_allocated", "CPUs that those jobs may run on", &Cluster::cpus);
  add("crossjack_cluster_cpus_busy", "CPUs that they keep busy", &Cluster::cpus_busy);
  add("crossjack_cluster_memory_limit_bytes", "Their memory limits", &Cluster::memory_limit_bytes);
  add("crossjack_cluster_memory_used_bytes", "Their anonymous and shared memory",
      &Cluster::memory_used_bytes);
  add("crossjack_cluster_gpus_allocated", "Their GPUs, of those that are measured", &Cluster::gpus);
  add("crossjack_cluster_gpus_busy", "GPUs that they keep busy", &Cluster::gpus_busy);
  add("crossjack_cluster_power_watts", "Their share of the nodes' power, metered or estimated",
      &Cluster::power_watts);
  add("crossjack_cluster_agents_live", "Nodes whose agent reports on time", &Cluster::live_agents);
  add("crossjack_cluster_agents_silent", "Nodes whose agent has stopped reporting", &Cluster::silent_agents);

  page.family("crossjack_server_link_up",
              "Whether the server's last use of the scheduler, the store or another link succeeded");
  for (const auto& [link, problem] : health.problems)
    page.sample(labels({{"link", link}}), problem.empty() ? 1 : 0);
  page.family("crossjack_server_messages_total", "Messages from agents");
  page.sample(labels({{"result", "taken"}}), health.messages);
  page.sample(labels({{"result", "refused"}}), health.refused_messages);
  page.family("crossjack_server_log_dropped_total",
              "Lines that the log has left out, since it had many of their kind");
  page.sample("", health.dropped_log_lines);
  page.family("crossjack_server_build_info", "The server's version");
  page.sample(labels({{"version", CROSSJACK_VERSION}}), 1);
  return page.take();
}

}  // namespace crossjack::views
