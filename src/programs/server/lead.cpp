#include "programs/server/lead.h"

#include "base/error.h"
#include "base/os/log.h"

namespace crossjack {

void Lead::keep() {
  if (!claim_) {
    claim_ = store_.try_claim(Duty::leading);
    if (!claim_) return;
    if (store_.is_shared()) log("this server now follows the scheduler for the site");
    add_chores_(chores_.emplace(health_));
    return;
  }
  try {
    claim_->confirm();
  } catch (const Error& error) {
    log("this server no longer follows the scheduler: {}", error.what());
    chores_.reset();
    claim_.reset();
  }
}

}  // namespace crossjack
