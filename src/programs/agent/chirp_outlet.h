#pragma once

#include "analysis/report/energy.h"
#include "collect/tracker/tracker.h"

namespace crossjack {

// Publishes in the ads of Docker universe jobs, which HTCondor starts without its job wrapper.
class ChirpOutlet {
 public:
  ChirpOutlet(const std::string& root, Seconds every, Tariff tariff);

  // Call it after every sample: a job's starter listens for only a moment after the job's end.
  void post(const Tracker& tracker, const std::vector<NodeUsage>& finished);

 private:
  struct Update {
    Starter starter;
    SlotJob slot;
    NodeUsage usage;
  };
  struct Mailbox {
    std::optional<Update> next;
    bool has_courier = false;
  };
  struct Followed {
    Starter starter;
    SlotJob slot;
    Timestamp sent_at = 0;
    bool was_done = false;
    std::shared_ptr<Guarded<Mailbox>> mailbox = std::make_shared<Guarded<Mailbox>>();
  };

  static void deliver(Guarded<Mailbox>& mailbox, const std::string& proc, const Tariff& tariff);
  void send(Followed& job, const NodeUsage& usage, bool is_done) const;

  std::string proc_;
  Seconds every_;
  Tariff tariff_;
  std::map<UsageKey, Followed> jobs_;
};

}  // namespace crossjack
