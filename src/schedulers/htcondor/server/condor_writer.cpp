#include "schedulers/htcondor/server/condor_writer.h"

#include <algorithm>
#include <mutex>
#include <set>
#include <utility>

#include "base/os/clock.h"
#include "schedulers/htcondor/ad_dates.h"
#include "schedulers/htcondor/job_runs.h"

namespace crossjack {
namespace {

constexpr std::size_t jobs_in_a_transaction = 500;

std::string guard_cursor(const std::string& schedd) { return "condor guarded since " + schedd; }

// Writing a run again has its job's row worked out again, so a record that adds nothing is not written.
bool adds_nothing(const Run& fresh, Run known) {
  if (!fresh.ended_at || fresh.with_whole_job) return fresh == known;
  known.recorded_at = fresh.recorded_at;
  known.with_whole_job = false;
  return fresh == known;
}

// All stored runs of the records' job, under whichever times of submission.
std::vector<Run> stored_runs_of(RecordStore& store, const std::vector<Run>& records) {
  auto known = store.runs_of(records.front().cluster, records.front().raw_id);
  std::set<Timestamp> times{records.front().submitted_at};
  for (const Run& run : known)
    if (condor::is_same_job(run, records.back())) times.insert(run.submitted_at);
  std::erase_if(known, [&](const Run& run) { return !times.contains(run.submitted_at); });
  return known;
}

// `seen` is an earlier record of the same run. Whatever an ad has lost since then, its owner has edited out.
void undo_edits(Run& fresh, const Run& seen) {
  if (!seen.started_at || !fresh.started_at || seen.undated || seen.attempt.basis == Attempt::inferred ||
      fresh.attempt.basis == Attempt::inferred)
    return;
  fresh.account = seen.account;
  const Seconds delay = *fresh.started_at - *seen.started_at;
  const bool has_moved = std::abs(delay) > condor::same_moment;
  const bool has_shrunk = fresh.attempt.wall_seconds + condor::same_moment < seen.attempt.wall_seconds;
  if (seen.ended_at && fresh.ended_at && (has_moved || has_shrunk)) {
    std::tie(fresh.started_at, fresh.ended_at, fresh.elapsed_seconds, fresh.attempt.wall_seconds) =
        std::tie(seen.started_at, seen.ended_at, seen.elapsed_seconds, seen.attempt.wall_seconds);
  } else if (has_moved && fresh.ended_at.value_or(fresh.recorded_at) >= *seen.started_at) {
    const Seconds suspension = fresh.attempt.wall_seconds - fresh.elapsed_seconds.value_or(0);
    fresh.started_at = seen.started_at;
    fresh.attempt.wall_seconds = fresh.ended_at.value_or(fresh.recorded_at) - *seen.started_at;
    fresh.elapsed_seconds = std::max(0.0, fresh.attempt.wall_seconds - suspension);
  }
  // Early in a run, the queue may still have the slot of the run before.
  if (!seen.ended_at) return;
  for (const auto figure : {&Run::cpus, &Run::memory_bytes, &Run::gpus})
    raise_to(fresh.*figure, seen.*figure);
}

}  // namespace

void CondorWriter::start_guarding(RecordStore& store, const std::string& schedd, Timestamp now) {
  if (!store.cursor(guard_cursor(schedd))) store.put_cursor(guard_cursor(schedd), std::floor(now));
}

void CondorWriter::add(Run&& run) {
  if (jobs_.empty() || condor::job_key(jobs_.back().front()) != condor::job_key(run)) {
    if (jobs_.size() == jobs_in_a_transaction) write_batch();
    jobs_.emplace_back();
  }
  jobs_.back().push_back(std::move(run));
}

std::size_t CondorWriter::drop_job_of(const Run& run) {
  if (jobs_.empty() || condor::job_key(jobs_.back().front()) != condor::job_key(run)) return 0;
  const std::size_t count = jobs_.back().size();
  jobs_.pop_back();
  return count;
}

CondorWriter::Source& CondorWriter::source_of(const Run& run) {
  const auto [source, is_new] = sources_.try_emplace(run.cluster);
  if (is_new) source->second.guarded_since = store_.cursor(guard_cursor(run.cluster));
  if (is_new && options_.closes_gaps) source->second.gaps = CondorGaps(store_, run.cluster).all();
  return source->second;
}

void CondorWriter::note(const Run& run, bool is_new, bool has_changed) {
  ++count_.checked;
  if (options_.counts_until && (!run.ended_at || run.ended_at >= options_.counts_until)) return;
  if (has_changed) ++(is_new ? count_.missing : count_.corrected);
  Source& source = source_of(run);
  for (const condor::Gap& gap : source.gaps)
    if (has_changed && run.ended_at >= gap.span.from && run.ended_at <= gap.span.to)
      source.filled.add(gap.span);
}

void CondorWriter::settle(std::vector<Run> records, Changes& changes) {
  const Run latest = records.back();
  Source& source = source_of(latest);
  lower_to(source.first_end, latest.ended_at);
  raise_to(source.last_end, latest.ended_at);
  std::vector<Run> known = stored_runs_of(store_, records);
  if (known.empty() && condor::has_left(latest) && latest.ended_at < options_.new_jobs_from) return;

  const Timestamp far_future = wall_time() + hour;
  const auto is_guarded = [&](const Run& run) {
    return source.guarded_since && run.recorded_at >= source.guarded_since && run.recorded_at < far_future;
  };
  const auto first_seen = std::ranges::find_if(known, is_guarded);
  const Run identity = first_seen == known.end() ? latest : *first_seen;
  for (Run& fresh : records)
    for (const Run& seen : known)
      if (is_guarded(seen) && seen.attempt.number == fresh.attempt.number) undo_edits(fresh, seen);
  // A record that an edited date has put in the future would outrank every true one.
  for (const Run& run : known) {
    if (run.recorded_at < far_future) records.push_back(run);
    if (run.recorded_at < far_future && !is_guarded(run)) records.back().account = latest.account;
  }
  const auto stale = std::partition(known.begin(), known.end(), [&](const Run& run) {
    return run.recorded_at < far_future && run.submitted_at == identity.submitted_at;
  });
  const bool was_known = stale != known.end();
  std::move(stale, known.end(), std::back_inserter(changes.removed));
  known.erase(stale, known.end());

  for (Run& run : records) {
    run.submitted_at = identity.submitted_at;
    if (!identity.global_id.empty()) run.global_id = identity.global_id;
  }
  for (Run& run : condor::settled_runs(std::move(records))) {
    const auto old = std::ranges::find(known, run_order(run), run_order);
    const bool is_new = old == known.end();
    if (!is_new && run.ended_at)
      run.recorded_at = std::max({run.recorded_at, old->recorded_at, latest.recorded_at});
    run.with_whole_job = latest.with_whole_job;
    const bool has_changed = is_new || !adds_nothing(run, *old);
    note(run, is_new && !was_known, has_changed || was_known);
    if (has_changed) changes.written.push_back(std::move(run));
  }
}

void CondorWriter::write_batch() {
  if (jobs_.empty()) return;
  static std::mutex one_at_a_time;  // Between reading a job's runs and writing them.
  const std::scoped_lock lock(one_at_a_time);
  const auto store_lock = store_.lock_runs();
  Changes changes;
  for (std::vector<Run>& records : std::exchange(jobs_, {})) settle(std::move(records), changes);
  if (!changes.removed.empty()) store_.remove_runs(changes.removed);
  if (!changes.written.empty()) store_.put_runs(changes.written);
}

// A gap is filled by records that begin before it, end after it, and have brought something new from within.
std::size_t CondorWriter::flush() {
  write_batch();
  for (const auto& [schedd, source] : sources_)
    if (!source.filled.list().empty())
      CondorGaps(store_, schedd).close_if([&read = source](const condor::Gap& gap) {
        return read.filled.overlap(gap.span) >= gap.span.length() && read.first_end <= gap.span.from &&
               read.last_end >= gap.span.to - minute;
      });
  return count_.missing;
}

}  // namespace crossjack
