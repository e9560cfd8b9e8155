#pragma once

#include <stop_token>

#include "programs/server/agent_registry.h"
#include "programs/server/scheduler_poller.h"
#include "store/sql/store.h"

namespace crossjack {

// Looks for damage in the store, and mends what can be had again. Each method is for one thread, often.
class StoreKeeper {
 public:
  StoreKeeper(Store& store, SchedulerPoller& poller, AgentRegistry& agents, Seconds write_interval)
      : store_(store), poller_(poller), agents_(agents), write_interval_(write_interval) {}

  // Stores when agents were watching, if that is due. Throws an Error if the store is damaged, lost or
  // cannot be written.
  void confirm_usable();
  // Checks the whole store at the start, and then so seldom that checking takes a two-hundredth of the time.
  void check_and_mend(const std::stop_token& stop);

 private:
  void ask_for_damaged_run();

  Store& store_;
  SchedulerPoller& poller_;
  AgentRegistry& agents_;
  Seconds write_interval_;
  Seconds next_write_ = 0;
  Seconds next_check_ = 0;
  std::map<std::pair<std::string, std::string>, Seconds> ask_again_at_;  // By cluster and job.
};

}  // namespace crossjack
