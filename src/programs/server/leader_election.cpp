#include "programs/server/leader_election.h"

#include "base/error.h"
#include "base/os/log.h"

namespace crossjack {

void LeaderElection::keep() {
  if (!lock_) {
    lock_ = database_.try_lock(LockName::leading);
    if (!lock_) return;
    if (database_.is_shared()) log("this server now follows the scheduler for the site");
    add_tasks_(tasks_.emplace(health_));
    return;
  }
  try {
    lock_->confirm();
  } catch (const Error& error) {
    log("this server no longer follows the scheduler: {}", error.what());
    tasks_.reset();
    lock_.reset();
  }
}

}  // namespace crossjack
