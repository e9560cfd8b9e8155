#include "server/condor_follower.h"

#include <algorithm>
#include <utility>

#include "records/htcondor/job_runs.h"

namespace crossjack {
namespace {

constexpr std::size_t jobs_in_a_transaction = 500;
// Listing the whole queue holds a busy schedd up, so most polls ask only for jobs that have ended.
constexpr int polls_between_listings = 10;
constexpr Seconds history_overlap = 2 * minute;

// An ended run that is written again has its facts worked out again.
bool adds_nothing(const Run& fresh, Run known) {
  if (!fresh.ended_at || fresh.with_whole_job) return fresh == known;
  known.recorded_at = fresh.recorded_at;
  known.with_whole_job = false;
  return fresh == known;
}

}  // namespace

void CondorWriter::add(Run&& run) {
  if (jobs_.empty() || condor::job_key(jobs_.back().front()) != condor::job_key(run)) {
    if (jobs_.size() == jobs_in_a_transaction) flush();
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

std::size_t CondorWriter::flush() {
  if (jobs_.empty()) return added_;
  static std::mutex one_at_a_time;  // Between reading a job's runs and writing them.
  const std::scoped_lock lock(one_at_a_time);
  const auto duty = store_.claim(Duty::settling_condor);
  std::vector<Run> changed;
  for (std::vector<Run>& records : std::exchange(jobs_, {})) {
    const std::string key = condor::job_key(records.front());
    auto known = store_.runs_of(records.front().cluster, records.front().raw_id);
    std::erase_if(known, [&](const Run& run) { return condor::job_key(run) != key; });
    const bool is_whole = records.back().with_whole_job;
    const Timestamp asked_at = records.back().recorded_at;
    records.insert(records.end(), known.begin(), known.end());
    for (Run& run : condor::settled_runs(std::move(records))) {
      const auto old = std::ranges::find(known, run.submitted_at, &Run::submitted_at);
      if (old == known.end()) ++added_;
      if (old != known.end() && run.ended_at)
        run.recorded_at = std::max({run.recorded_at, old->recorded_at, asked_at});
      run.with_whole_job = is_whole;
      if (old == known.end() || !adds_nothing(run, *old)) changed.push_back(std::move(run));
    }
  }
  if (!changed.empty()) store_.put_runs(changed);
  return added_;
}

void CondorFollower::copy(const JobQuery& query) {
  CondorWriter writer(store_);
  schedd_.each_run(query, [&](Run&& run) { writer.add(std::move(run)); });
  writer.flush();
}

Span CondorFollower::followed(Timestamp now) {
  const Timestamp since = store_.cursor("condor since " + label_).value_or(now);
  return {since, store_.cursor("condor " + label_).value_or(since)};
}

std::optional<std::string> CondorFollower::gap_in(Span period) {
  const auto from = store_.cursor("condor gap from " + label_);
  const auto to = store_.cursor("condor gap to " + label_);
  if (!from || !to || period.to <= *from || period.from >= *to) return std::nullopt;
  return fmt::format("the history of the schedd {} lacks a part of that period", name());
}

AuditCount CondorFollower::audit(Timestamp now, const std::stop_token& stop) {
  AuditCount count;
  CondorWriter writer(store_);
  schedd_.each_run({.period = Span{followed(now).from, now}, .timeout = hour, .stop = stop}, [&](Run&& run) {
    ++count.checked;
    writer.add(std::move(run));
  });
  count.missing = writer.flush();
  return count;
}

// A job can leave the queue and be rotated out of the history while the server is away.
void CondorFollower::close_vanished(Timestamp before) {
  std::vector<Run> runs = store_.running_runs();
  std::ranges::move(store_.waiting_runs(), std::back_inserter(runs));
  const std::string schedd = name();
  std::erase_if(runs, [&](const Run& run) {
    return !run.on_condor() || run.cluster != schedd || run.recorded_at >= before;
  });
  for (Run& run : runs) {
    run.ended_at = run.recorded_at;
    run.state = "UNKNOWN";
    run.attempt.basis = Attempt::inferred;
  }
  if (!runs.empty()) store_.put_runs(runs);
}

void CondorFollower::poll(Timestamp now, Seconds history, const std::stop_token& stop) {
  const bool lists_queue = polls_ % polls_between_listings == 0;
  const auto reached = store_.cursor("condor " + label_);
  const Timestamp from =
      reached ? std::min(*reached, now) - history_overlap : now - std::max(history, history_overlap);
  copy({.period = Span{from, now}, .only_ended = !lists_queue, .timeout = 10 * minute, .stop = stop});
  if (!reached) store_.put_cursor("condor since " + label_, from);
  store_.put_cursor("condor " + label_, now);
  if (lists_queue) close_vanished(now - minute);
  ++polls_;
}

}  // namespace crossjack
