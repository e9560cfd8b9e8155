#include "programs/server/job_row_keeper.h"

#include <thread>
#include <utility>

#include "analysis/report/join.h"
#include "analysis/usage/job_row.h"
#include "base/os/clock.h"
#include "base/os/log.h"
#include "sources/jobstats/js1.h"

namespace crossjack {
namespace {

constexpr std::size_t entries_in_a_batch = 1000;
constexpr Seconds partly_covered_lasts = 20;

bool is_full_batch(const std::vector<StaleJob>& jobs) {
  std::size_t entries = 0;
  for (const StaleJob& job : jobs) entries += job.entries.size();
  return entries == entries_in_a_batch;
}

std::optional<JobstatsSummary> readable_summary(const Run& run) {
  try {
    return jobstats::decode(run.admin_comment);
  } catch (const Error&) {
    return std::nullopt;  // The job's own report says so.
  }
}

// A job that is past the limits of a report must still be listed and charged, by the scheduler's figures.
Report report_for_row(const JobFinder& jobs, const Job& job) {
  try {
    return jobs.report_of(job);
  } catch (const StoreFailure&) {
    throw;
  } catch (const Error& error) {
    log_sparingly("job {} is listed without its measurements: {}", job.id, error.what());
  }
  Job bare = job;
  for (MeasuredRun& run : bare.parts.front()) {
    run.record.node_list.clear();
    run.usages.clear();
    run.watches.clear();
  }
  return jobs.report_of(std::move(bare));
}

}  // namespace

void JobRowKeeper::work_out(StaleJob& stale, Timestamp now) {
  const std::vector<Run> records = records_.runs_of(stale.cluster, stale.raw_id);
  for (JobPart& joined : parts_of(records)) {
    Job job{joined.back().record.id, {}, now};
    JobPart& part = job.parts.emplace_back(std::move(joined));
    const Figure end = part.back().record.ended_at;
    jobs_.attach_measurements(job);
    const Report report = report_for_row(jobs_, job);
    for (MeasuredRun& run : part) run.summary = readable_summary(run.record);
    stale.rows.push_back(job_row_of(report, part, records, now));
    // An unused node reports that it was idle only with its next message, which queues no job. So the row of
    // a job that has just ended is worked out again later.
    const bool is_partly_covered = report.coverage && *report.coverage < 1;
    if (end && *end > now - settling_time)
      stale.again_at =
          std::min(*end + settling_time, now + (is_partly_covered ? partly_covered_lasts : hour));
  }
}

bool JobRowKeeper::update_some(Timestamp now, Urgency least) {
  const std::scoped_lock lock(mutex_);
  const auto store_lock = rows_.lock();
  // While settings are being changed, the leader's rules count. A server with other rules writes only the
  // rows that alerts are waiting for, and queues those again for the leader.
  const bool has_other_rules = rows_.is_shared() && !rows_.has_rules(rules_);
  if (has_other_rules && least == Urgency::for_lists) return false;
  // A restart may have lost what agents had just said, so the latest jobs are worked out again at once.
  const Timestamp due_by = std::exchange(has_just_started_, false) ? now + settling_time : now;
  std::vector<StaleJob> batch = rows_.stale_jobs(due_by, entries_in_a_batch, least);
  for (StaleJob& job : batch) {
    try {
      work_out(job, now);
    } catch (const StoreFailure&) {
      throw;
    } catch (const Error& error) {
      log_sparingly("cannot list job {}: {}", job.raw_id, error.what());
      job.again_at = now + hour;  // It must not hold up the others.
    }
    if (has_other_rules) std::tie(job.again_at, job.again_for) = std::pair(0.0, Urgency::for_lists);
  }
  rows_.put(batch);
  if (least == Urgency::for_lists) catching_up_ = is_full_batch(batch);
  return is_full_batch(batch);
}

void JobRowKeeper::update_all(Timestamp now, const std::stop_token& stop) {
  if (!rows_.has_rules(rules_)) {
    const std::scoped_lock lock(mutex_);
    const auto store_lock = rows_.lock();
    rows_.set_rules(rules_);
  }
  // The pause lets a request in.
  while (!stop.stop_requested() && update_some(now))
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
}

void JobRowKeeper::update_unless_resting(Timestamp now, const std::stop_token& stop) {
  constexpr Seconds longest_rest = 30;
  const Seconds began = uptime();
  if (began < rests_until_) return;
  update_all(now, stop);
  rests_until_ = uptime() + std::min(longest_rest, 20 * (uptime() - began));
}

void JobRowKeeper::update_for_alerts(Timestamp now) {
  constexpr Seconds timeout = 10;
  // Looking first spares the wait for the lock, which is nearly always held while new rules are applied.
  if (rows_.stale_jobs(now, 1, Urgency::for_alerts).empty()) return;
  for (const Seconds deadline = uptime() + timeout; update_some(now, Urgency::for_alerts);)
    if (uptime() > deadline)
      throw Refusal(503, "the server is still working through imported jobs; try again in a minute");
}

void JobRowKeeper::reload_index(Timestamp now) {
  rows_.reload_index();
  if (rows_.is_shared()) catching_up_ = is_full_batch(rows_.stale_jobs(now, entries_in_a_batch));
}

}  // namespace crossjack
