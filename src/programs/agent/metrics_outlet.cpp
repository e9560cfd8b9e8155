#include "programs/agent/metrics_outlet.h"

#include <algorithm>

#include "base/os/clock.h"
#include "base/os/secret_file.h"

namespace crossjack {
namespace {

using network::MetricsService;
using network::MetricsSnapshot;

MetricsService::Credentials read_credentials(const MetricsOutlet::Options& options) {
  constexpr std::size_t shortest_token = 16;
  MetricsService::Credentials credentials{.certificate = copy_of_file(options.certificate_file)};
  if (!options.key_file.empty()) credentials.key = {options.key_file, read_secret_file(options.key_file)};
  if (options.token_file.empty()) return credentials;
  credentials.token = read_secret_line(options.token_file);
  if (credentials.token.size() < shortest_token)
    throw Error("the token in {} has under {} characters; make one with `openssl rand -hex 32`",
                options.token_file, shortest_token);
  return credentials;
}

std::vector<MetricsSnapshot::Job> job_samples(const Tracker& tracker) {
  const auto running = tracker.running();
  std::vector<MetricsSnapshot::Job> jobs;
  jobs.reserve(running.size());
  for (const NodeUsage* usage : running) {
    MetricsSnapshot::Job& job = jobs.emplace_back(
        MetricsSnapshot::Job{usage->key.cluster, usage->key.node,
                             usage->raw_id.empty() ? usage->key.job : usage->raw_id, usage->uid});
    for (const Metric metric : all_metrics)
      if (metric->is_exported || metric == "cpu_user_seconds" || metric == "cpu_system_seconds")
        job.reading[metric] = usage->over_lifetimes(metric);
  }
  // A cgroup that was left behind can have the id of a live one, and two equal series would spoil the scrape.
  const auto name = [](const MetricsSnapshot::Job& job) { return std::tie(job.id, job.node); };
  std::ranges::stable_sort(jobs, {}, name);
  jobs.erase(
      std::unique(jobs.begin(), jobs.end(), [&](const auto& a, const auto& b) { return name(a) == name(b); }),
      jobs.end());
  return jobs;
}

}  // namespace

// For the worker's thread, once it is made.
class MetricsOutlet::Sender {
 public:
  Sender(std::shared_ptr<NetworkProcess> process, const Options& options)
      : options_(options),
        remote_(std::move(process), {options.listen, options.cluster, options.jobstats_series,
                                     options.allows_plain, read_credentials(options)}) {
    // A later start of the process takes the same port, even if the kernel chose it.
    const std::uint16_t taken = remote_.ask({}).port;
    if (port() == 0) remote_.setup().listen.port = taken;
  }

  std::uint16_t port() { return remote_.setup().listen.port; }

  void send(MetricsSnapshot snapshot) {
    constexpr Seconds between_readings = 1;
    remote_.ask({.snapshot = std::move(snapshot)});
    if (uptime() - files_read_at_ < between_readings) return;
    files_read_at_ = uptime();
    attempt("renew the token and certificate of /metrics, so the earlier ones stay", [&] { renew(); });
  }

 private:
  void renew() {
    MetricsService::Credentials credentials = read_credentials(options_);
    if (credentials == remote_.setup().credentials) return;
    remote_.ask({.renewed = credentials});
    remote_.setup().credentials = std::move(credentials);
    log("/metrics now has the renewed token or certificate");
  }

  Options options_;
  Remote<MetricsService> remote_;
  Seconds files_read_at_ = uptime();
};

MetricsOutlet::MetricsOutlet(std::shared_ptr<NetworkProcess> process, const Options& options)
    : MetricsOutlet(std::make_shared<Sender>(std::move(process), options)) {}

MetricsOutlet::MetricsOutlet(const std::shared_ptr<Sender>& sender)
    : port_(sender->port()),
      worker_({"serve /metrics"}, [sender](MetricsSnapshot snapshot) { sender->send(std::move(snapshot)); }) {
}

void MetricsOutlet::post(const Tracker& tracker, Links links) {
  MetricsSnapshot snapshot{.jobs = job_samples(tracker),
                           .nodes = tracker.node_names(),
                           .node = tracker.node_reading(),
                           .sampled_at = wall_time(),
                           .links = links,
                           .gpus = tracker.devices().gpus(),
                           .meter = tracker.devices().energy().meter()};
  for (const Tracker::Probe& probe : tracker.probes())
    snapshot.probes.push_back({std::string(probe.name), probe.works, probe.seconds});
  worker_.post(std::move(snapshot));
}

}  // namespace crossjack
