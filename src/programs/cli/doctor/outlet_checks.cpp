#include <unistd.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/hostlist.h"
#include "base/os/clock.h"
#include "base/text.h"
#include "programs/cli/doctor/doctor.h"
#include "sources/prometheus/prometheus.h"
#include "store/redis/live_board.h"

namespace crossjack::doctor {
namespace {

// A scrape without the token succeeds, so Prometheus itself shows no fault. Agents that stand in for
// Jobstats' exporters need none.
void check_scrape_token(Visit& visit, Prometheus& prometheus) {
  const Timestamp now = wall_time();
  const auto hidden = prometheus.query("crossjack_agent_jobs_shown == 0", {now, now}, 1);
  if (hidden.empty() || visit.settings.is_on("agent.jobstats_series")) return;
  visit.broken("Prometheus",
               fmt::format("it scrapes the agent on {} without the token, and so gets no job's series",
                           hidden.front().node()),
               "give it agent.metrics_token_file as `authorization`; see docs/admins/prometheus.md");
}

// What can be told from this host's settings, with no Prometheus to ask.
void check_metrics_settings(Visit& visit) {
  const Settings& settings = visit.settings;
  const std::string& listen = settings.text("agent.listen");
  if (listen.empty()) return;
  if (settings.text("agent.metrics_token_file").empty())
    return visit.skipped(
        "/metrics",
        settings.is_on("agent.jobstats_series")
            ? "anyone may read Jobstats' series; Crossjack's own series of jobs need agent.metrics_token_file"
            : "Prometheus gets no job's series, since agent.metrics_token_file is not set");
  if (settings.text("agent.tls_certificate").empty() && !settings.is_on("tls.allow_plain_http"))
    return visit.skipped("/metrics",
                         "its token counts only from loopback, since agent.tls_certificate is not set");
  visit.good("/metrics", "it shows jobs to a caller with the token");
}

void check_series(Visit& visit, Prometheus& prometheus) {
  const std::string& label = visit.settings.text("prometheus.cluster_label");
  const Timestamp now = wall_time();
  const auto found = prometheus.query(
      fmt::format("count by ({}, instance) (last_over_time(cgroup_cpu_total_seconds[1h]))", label),
      {now, now}, 1);
  if (found.empty())
    return visit.broken(
        "Prometheus", "it has had no cgroup_cpu_total_seconds in the last hour",
        "have it scrape cgroup_exporter on every node, and check again while a job runs. With agents, prometheus.url is not needed");
  std::set<std::string> clusters;
  for (const Prometheus::Series& series : found)
    if (series.labels.contains(label)) clusters.insert(series.labels.at(label));
  const std::string cluster = visit.scheduler->local_cluster();
  if (label != "none" && clusters.empty())
    return visit.broken(
        "Prometheus", fmt::format("its cgroup series have no label '{}'", label),
        "add that label to the scrape targets, or set prometheus.cluster_label to another or to none");
  if (label != "none" && !cluster.empty() && !clusters.contains(cluster))
    return visit.broken("Prometheus",
                        fmt::format("its series have {}=\"{}\", and Slurm's cluster is '{}'", label,
                                    *clusters.begin(), cluster),
                        fmt::format("label this cluster's scrape targets with {}: {}", label, cluster));
  std::set<std::string, std::less<>> nodes;
  for (const auto& [name, size] : visit.scheduler->node_sizes()) nodes.emplace(short_host_name(name));
  const auto is_a_node = [&](const Prometheus::Series& series) { return nodes.contains(series.node()); };
  if (!nodes.empty() && std::ranges::none_of(found, is_a_node))
    return visit.broken("Prometheus", "no `instance` of its cgroup series is a node of slurm.conf",
                        "name the scrape targets as NODE:PORT, or relabel `instance` so");
  visit.good("Prometheus", "it has this cluster's cgroup series");
}

}  // namespace

void check_redis(Visit& visit) {
  const std::size_t before = visit.checks.size();
  for (const std::string section : {"agent", "client"}) {
    const std::string& url = visit.settings.text(section + ".redis");
    const std::string& password_file = visit.settings.text(section + ".redis_password_file");
    if (url.empty()) continue;
    if (::access(password_file.c_str(), R_OK) != 0 && errno == EACCES) {
      visit.skipped("Redis", "its password is private; run this as root to check it");
      continue;
    }
    try {
      const RedisAddress address = RedisAddress::from(visit.settings, section).value_or(RedisAddress());
      LiveBoard(address, std::nullopt).check(section == "agent");
      visit.good("Redis", fmt::format("{} can {} {}", section == "agent" ? "agents" : "top",
                                      section == "agent" ? "write to" : "read", address.text()));
    } catch (const Error& error) {
      visit.failed("Redis", fmt::format("for {}.redis, {}", section, error.what()), "correct that setting");
    }
  }
  if (visit.checks.size() == before) visit.skipped("Redis", "none is set");
}

void check_prometheus(Visit& visit) {
  check_metrics_settings(visit);
  if (visit.settings.text("prometheus.url").empty())
    return visit.skipped("Prometheus", "none is set as a source");
  try {
    Prometheus prometheus(visit.settings);
    const std::size_t before = visit.checks.size();
    check_scrape_token(visit, prometheus);
    if (visit.checks.size() == before) check_series(visit, prometheus);
  } catch (const Error& error) {
    visit.failed("Prometheus", error.what(), "start Prometheus, or correct prometheus.url, with its port");
  }
}

}  // namespace crossjack::doctor
