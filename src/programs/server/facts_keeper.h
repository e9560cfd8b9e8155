#pragma once

#include <mutex>
#include <stop_token>

#include "programs/server/job_finder.h"

namespace crossjack {

// Works out what alerts need of each run once it has ended, so that a report on a million of them reads no
// usages. Safe to share between threads.
class FactsKeeper {
 public:
  // A job's last figures, and an unused node's report that it was idle, may arrive this long after its end.
  static constexpr Seconds settling_time = 10 * minute;

  FactsKeeper(Store& store, UsageIngest& /*ingest*/, SchedulerPoller& poller, JobFinder& jobs)
      : store_(store), poller_(poller), jobs_(jobs) {}

  void catch_up(Timestamp now, const std::stop_token& stop);

  // The runs that were queued or running in the period, in the form of facts_codec.h. Throws a Refusal
  // while many have yet to be worked out.
  std::string page(Span period, bool is_first, std::size_t limit, Timestamp now);

 private:
  // False if there was nothing to do. The caller holds LockName::summing_up.
  bool settle_some(Timestamp now);
  std::string facts_of(const Run& run, Timestamp now);
  void append_unsettled(std::string& page, Span period, Timestamp now);

  Store& store_;
  SchedulerPoller& poller_;
  JobFinder& jobs_;
  std::mutex mutex_;
  Timestamp settled_until_ = 0;  // No later end has facts in the store.
};

}  // namespace crossjack
