#pragma once

#include "model/job_row.h"
#include "store/sql/sql.h"

// Reading, writing and checking job rows. Their table is `listings`, and their queue is `unlisted`.

namespace crossjack {

// Why a job's row is out of date. The values are stored.
enum class Urgency {
  for_lists,   // A run that has not ended changed, or the rules did. Alerts need not wait for the new row.
  for_alerts,  // An ended run or one of its usages changed.
};

// A raw id whose rows are missing or out of date.
struct StaleJob {
  std::vector<std::int64_t> entries;  // In the queue.
  std::string cluster;
  std::string raw_id;
  // The caller fills in the rest.
  std::vector<JobRow> rows;  // One for each job that has had the id, oldest first.
  Figure again_at;           // When to work them out again, even without a change.
  Urgency again_for = Urgency::for_alerts;
};

}  // namespace crossjack

namespace crossjack::sql {

void queue_job(Connection& database, std::string_view cluster, std::string_view raw_id, Urgency urgency,
               Timestamp due_at = 0);
// `condition` is on the table of runs.
void queue_jobs_where(Connection& database, std::string_view condition, const std::vector<Value>& values = {},
                      Urgency urgency = Urgency::for_alerts);

// Writes the first job, and more until the timeout. Returns the jobs that are left.
std::span<const StaleJob> put_job_rows(Connection& database, std::span<const StaleJob> jobs, Seconds timeout);

// Within a transaction. Notes damaged rows, and daily totals that are not the sums of the sound rows.
void check_job_rows(Connection& database);
// Within a write. Removes damaged rows, queues their jobs, and puts the totals right.
void mend_job_rows(Connection& database);

// The first and last keys of ranges that hold all rows, a few thousand in each.
std::vector<std::vector<Value>> key_ranges(Connection& database);

// `condition` follows WHERE. Each row comes with its origin's number. Damaged rows are noted and left out.
void each_job_row(Connection& database, std::string_view condition, const std::vector<Value>& values,
                  const std::function<void(JobRow&&, std::int64_t)>& visit);

}  // namespace crossjack::sql
