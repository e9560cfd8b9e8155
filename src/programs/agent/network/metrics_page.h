#pragma once

#include <map>

#include "output/metrics/exposition.h"
#include "programs/agent/network/messages.h"

namespace crossjack::network {

// Writes the agent's /metrics. For one thread.
class MetricsPage {
 public:
  MetricsPage(std::string cluster, bool jobstats_series)
      : cluster_(std::move(cluster)), jobstats_series_(jobstats_series) {}

  // Unless it shows jobs, only the series for Jobstats name a job or a user.
  std::string text(const MetricsSnapshot& snapshot, bool shows_jobs);

 private:
  struct User {
    std::optional<std::string> name;
    Seconds asked_at = 0;  // After boot.
  };

  std::string user_of(std::optional<std::uint32_t> uid);
  void add_jobs(views::Exposition& page, const MetricsSnapshot& snapshot);
  void add_node(views::Exposition& page, const MetricsSnapshot& snapshot, bool shows_jobs) const;

  std::string cluster_;
  bool jobstats_series_;
  std::map<std::uint32_t, User> users_;
};

}  // namespace crossjack::network
