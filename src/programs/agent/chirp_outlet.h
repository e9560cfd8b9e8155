#pragma once

#include "analysis/report/energy.h"
#include "collect/tracker/tracker.h"
#include "programs/agent/network_process.h"

namespace crossjack {

// Publishes in the ads of Docker universe jobs, which HTCondor starts without its job wrapper.
class ChirpOutlet {
 public:
  ChirpOutlet(std::shared_ptr<NetworkProcess> network, const std::string& root, Seconds every, Tariff tariff);

  // Call it after every sample: a job's starter listens for only a moment after the job's end.
  void post(const Tracker& tracker, const std::vector<NodeUsage>& finished);

 private:
  struct Followed {
    // Each job has its own, since one that keeps its starter busy must not cost others their last update.
    Worker<NodeUsage> sender;
    Timestamp sent_at = 0;
    bool was_done = false;
  };

  [[nodiscard]] Worker<NodeUsage> sender_for(const Supervisor& starter, const JobIdentity& job) const;
  static void send(Followed& job, NodeUsage usage, bool is_done);

  std::shared_ptr<NetworkProcess> network_;
  std::string proc_;
  Seconds every_;
  Tariff tariff_;
  std::map<UsageKey, Followed> jobs_;
};

}  // namespace crossjack
