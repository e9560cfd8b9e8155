#pragma once

#include <map>
#include <memory>

#include "base/net/http_server.h"
#include "collect/tracker/tracker.h"
#include "output/metrics/exposition.h"

namespace crossjack {

// Serves /metrics from the last sample. A scrape reads no file of the kernel's.
class MetricsOutlet {
 public:
  struct Options {
    http::Endpoint listen;
    bool jobstats_series = false;
    std::string cluster;
  };

  // Whether the last delivery to each succeeded; unknown for one that is not used.
  struct Links {
    Figure server;
    Figure redis;
    // What waits for the server.
    Figure spool_jobs;
    Figure spool_fullness;
    Figure spool_dropped;
  };

  // Throws an Error if it cannot listen.
  explicit MetricsOutlet(Options options);

  void post(const Tracker& tracker, Links links);
  [[nodiscard]] std::uint16_t port() const { return server_.port(); }

 private:
  struct JobSample {
    std::string cluster;  // In HTCondor, the job's schedd.
    std::string node;
    std::string id;
    std::optional<std::uint32_t> uid;
    Reading reading;
  };
  struct Snapshot {
    std::vector<JobSample> jobs;
    std::vector<std::string> nodes;
    Reading node;
    std::vector<Tracker::Probe> probes;
    Timestamp sampled_at = 0;
    Links links;
    std::vector<HeldGpu> gpus;
    std::string meter;
  };

  struct User {
    std::optional<std::string> name;
    Seconds asked_at = 0;  // After boot.
  };

  http::Response answer(const http::Request& request);
  std::string user_of(std::optional<std::uint32_t> uid);
  void add_jobs(views::Exposition& page, const Snapshot& snapshot);
  void add_jobstats_series(views::Exposition& page, const Snapshot& snapshot);
  void add_node(views::Exposition& page, const Snapshot& snapshot) const;

  Options options_;
  Guarded<std::shared_ptr<const Snapshot>> snapshot_;
  std::map<std::uint32_t, User> users_;  // For the scrapes' one thread.
  http::Server server_;
};

}  // namespace crossjack
