#pragma once

#include <atomic>
#include <mutex>
#include <stop_token>

#include "programs/server/job_finder.h"
#include "store/sql/job_row_table.h"

namespace crossjack {

// Works out each job's row when the job changes, so that lists, totals and alerts on a million jobs read no
// records or usages. Safe to share between threads.
class JobRowKeeper {
 public:
  // A job's last figures, and an unused node's report that it was idle, may arrive this long after its end.
  static constexpr Seconds settling_time = 10 * minute;

  // All rows are worked out again if `rules` is not what it was when they were made.
  JobRowKeeper(sql::JobRowTable& rows, RecordStore& records, JobFinder& jobs, std::string rules)
      : rows_(rows), records_(records), jobs_(jobs), rules_(std::move(rules)) {}

  // Fills in the job's rows, and when to work them out again. It stores nothing.
  void work_out(StaleJob& stale, Timestamp now);

  // Takes one batch from the queue. True if more may be due.
  bool update_some(Timestamp now, Urgency least = Urgency::for_lists);
  void update_all(Timestamp now, const std::stop_token& stop);
  // The leader calls this often, from one thread. It rests after slow work, such as adding up a running array
  // of 100,000 tasks.
  void update_unless_resting(Timestamp now, const std::stop_token& stop);
  // Brings the rows of all ended runs up to date, but not to new rules. Throws a Refusal if that takes too
  // long.
  void update_for_alerts(Timestamp now);

  // Every server calls this often, to read new rows and to learn how many are still queued.
  void reload_index(Timestamp now);
  [[nodiscard]] bool is_catching_up() const { return catching_up_; }

 private:
  sql::JobRowTable& rows_;
  RecordStore& records_;
  JobFinder& jobs_;
  std::string rules_;
  Seconds rests_until_ = 0;
  std::mutex mutex_;
  std::atomic<bool> catching_up_ = true;
  bool has_just_started_ = true;
};

}  // namespace crossjack
