#include "programs/server/store_keeper.h"

#include <algorithm>

#include "base/os/clock.h"
#include "model/job_id.h"
#include "schedulers/scheduler.h"

namespace crossjack {

void StoreKeeper::confirm_usable() {
  try {
    store_.integrity.recheck();
    if (uptime() >= next_write_) {
      agents_.store_watches();
      store_.runs.put_cursor("alive", wall_time());  // So that a store that cannot be written shows.
      next_write_ = uptime() + 0.9 * write_interval_;
    }
  } catch (const StoreFailure&) {
    if (!store_.integrity.damage()) throw;
  }
  if (const auto damage = store_.integrity.damage()) throw Error("{}", *damage);
}

// Asks for only one job, so that much damage does not flood the scheduler. A job that it has purged stays
// damaged.
void StoreKeeper::ask_for_damaged_run() {
  const Seconds now = uptime();
  std::erase_if(ask_again_at_, [&](const auto& job) { return job.second < now; });
  for (const Run& run : store_.runs.damaged_runs()) {
    const auto [job, is_due] = ask_again_at_.try_emplace({run.cluster, run.id}, now + hour);
    if (!is_due) continue;
    try {
      if (poller_.refresh_job(checked_job_id(run.id), SchedulerPoller::a_moment,
                              checked_cluster_name(run.cluster)))
        job->second = now + minute;
      return;
    } catch (const UsageError&) {  // NOLINT(bugprone-empty-catch): its very name is damaged.
    }
  }
}

void StoreKeeper::check_and_mend(const std::stop_token& stop) {
  if (const Seconds began = uptime(); began >= next_check_) {
    try {
      store_.integrity.check(stop);
    } catch (const StoreFailure&) {
      if (!store_.integrity.damage()) throw;
    }
    next_check_ = uptime() + std::min(200 * (uptime() - began), day);
  }
  store_.integrity.mend_derived();
  ask_for_damaged_run();
}

}  // namespace crossjack
