#pragma once

#include "programs/server/periodic_tasks.h"
#include "store/sql/database.h"

namespace crossjack {

// Runs the tasks that a site needs only once, for as long as this server is the leader.
class LeaderElection {
 public:
  LeaderElection(sql::Database& database, Health& health, std::function<void(PeriodicTasks&)> add_tasks)
      : database_(database), health_(health), add_tasks_(std::move(add_tasks)) {}

  // From one thread, every few seconds. Becomes the leader if there is none, or confirms that it still is.
  void keep();

 private:
  sql::Database& database_;
  Health& health_;
  std::function<void(PeriodicTasks&)> add_tasks_;
  std::unique_ptr<sql::Lock> lock_;
  std::optional<PeriodicTasks> tasks_;  // They end before the lock is released.
};

}  // namespace crossjack
