#include "schedulers/htcondor/server/schedd_poller.h"

#include <algorithm>
#include <utility>

#include "base/os/clock.h"
#include "schedulers/htcondor/job_runs.h"

namespace crossjack {
namespace {

// Listing the whole queue holds a busy schedd up, so most polls ask only for jobs that have ended.
constexpr int polls_between_listings = 10;
constexpr Seconds shortest_history = 2 * minute;
// A bookmark is one cursor, so that it is written at once. A double holds a job cluster's 31 bits and 22
// more.
constexpr std::uint32_t most_processes = 1U << 22U;

}  // namespace

std::optional<condor::Bookmark> ScheddPoller::bookmark() {
  const auto packed = static_cast<std::uint64_t>(store_.cursor("condor bookmark " + label_).value_or(0));
  if (packed == 0) return std::nullopt;
  return condor::Bookmark{static_cast<std::uint32_t>(packed / most_processes),
                          static_cast<std::uint32_t>(packed % most_processes)};
}

Span ScheddPoller::followed(Timestamp now) {
  const Timestamp since = store_.cursor("condor since " + label_).value_or(now);
  return {since, store_.cursor("condor " + label_).value_or(since)};
}

// Whether the store has all that the history holds of the query's jobs, up to the bookmark.
bool ScheddPoller::polls_cover(const JobQuery& query) {
  const Timestamp since = followed(wall_time()).from;
  if (query.period) return query.period->from >= since;
  return !query.ids.empty() && std::ranges::all_of(query.ids, [&](const std::string& id) {
    auto runs = store_.runs_named(group_of(id));
    std::erase_if(runs, [&](const Run& run) { return !schedd_.owns(run); });
    return !runs.empty() && std::ranges::all_of(runs, [&](const Run& run) {
      return run.submitted_at >= since && run.state != JobState::unknown;
    });
  });
}

void ScheddPoller::copy(const JobQuery& query) {
  CondorWriter writer(store_, {.closes_gaps = false});
  const auto write = [&](Run&& run) { writer.add(std::move(run)); };
  if (const auto last = bookmark(); last && polls_cover(query)) {
    for (const condor::Gap& gap : schedd_.each_run_after(last, query, write).gaps)
      query.on_gap(gap.text(name()));
  } else {
    schedd_.each_run(query, write);
  }
  writer.flush();
}

// A job that is lost in a gap may have run before it too, but polls have seen that part of it.
std::optional<std::string> ScheddPoller::gap_in(Span period) {
  for (const condor::Gap& gap : CondorGaps(store_, name()).all())
    if (period.from < gap.span.to && gap.span.from < period.to) return gap.text(name());
  const Timestamp reached = store_.cursor("condor " + label_).value_or(0);
  const std::scoped_lock lock(mutex_);
  if (problem_.empty() || period.to <= reached) return std::nullopt;
  return fmt::format("the latest jobs of the schedd {} are missing: {}", name(), problem_);
}

// A job can leave the queue and be rotated out of the history while the server is away. It ends when it was
// last seen, and a record that turns up later still replaces this one.
void ScheddPoller::close_vanished(Timestamp before) {
  std::vector<Run> runs = store_.running_runs();
  std::ranges::move(store_.waiting_runs(), std::back_inserter(runs));
  const Timestamp far_future = wall_time() + hour;
  std::erase_if(runs, [&](const Run& run) {
    return !schedd_.owns(run) || (run.recorded_at >= before && run.recorded_at < far_future);
  });
  for (Run& run : runs) {
    run.ended_at = run.recorded_at;
    if (run.recorded_at >= far_future) {  // By an edited date.
      run.ended_at = std::min(before, run.measured_at.value_or(run.started_at.value_or(before)));
      run.attempt.wall_seconds = std::max(0.0, *run.ended_at - run.started_at.value_or(before));
      lower_to(run.elapsed_seconds, run.started_at ? Figure(run.attempt.wall_seconds) : std::nullopt);
    }
    run.state = JobState::unknown;
    run.attempt.basis = Attempt::inferred;
  }
  if (!runs.empty()) store_.put_runs(runs);
}

void ScheddPoller::read_news(Timestamp now, Seconds history, const std::stop_token& stop) {
  const Timestamp began = std::floor(wall_time());
  const bool lists_queue = polls_ % polls_between_listings == 0;
  const auto reached = store_.cursor("condor " + label_);
  const Timestamp since = reached ? followed(now).from : now - std::max(history, shortest_history);
  const Timestamp from = reached ? std::min(*reached, now) : since;
  const auto last = bookmark();
  JobQuery query{.only_ended = !lists_queue, .timeout = last ? 10 * minute : hour, .stop = stop};
  // Whatever has been written since the last poll is new, however old its dates are.
  if (last || polls_ == 0) query.period = Span{last ? from : since, now};
  if (polls_ == 0) CondorWriter::start_guarding(store_, name(), began);
  CondorWriter writer(store_, {.closes_gaps = false});
  auto [newest, gaps] = schedd_.each_run_after(last, query, [&](Run&& run) { writer.add(std::move(run)); });
  writer.flush();

  const bool lost_place = newest && last && !schedd_.has_in_history(*last, query);
  if (const auto gap =
          lost_place || (newest && !last) ? schedd_.gap_since(from, query, lost_place) : std::nullopt)
    gaps.push_back(*gap);
  // Gaps are stored before the cursors move past them.
  for (condor::Gap& gap : gaps) {
    gap.span.from = std::max(gap.span.from, from);
    if (gap.span.length() > 0) CondorGaps(store_, name()).add(gap);
  }
  if (!reached) store_.put_cursor("condor since " + label_, since);
  if (newest && newest->process < most_processes)
    store_.put_cursor("condor bookmark " + label_,
                      static_cast<double>(newest->cluster) * most_processes + newest->process);
  store_.put_cursor("condor " + label_, now);
  if (lists_queue) close_vanished(began);
  ++polls_;
  if (const auto off = std::ranges::find(gaps, condor::GapCause::history_off, &condor::Gap::cause);
      off != gaps.end())
    throw Error("{}", off->text(name()));
}

void ScheddPoller::poll(Timestamp now, Seconds history, const std::stop_token& stop) {
  const auto note = [&](const char* problem) {
    const std::scoped_lock lock(mutex_);
    problem_ = problem;
  };
  try {
    read_news(now, history, stop);
  } catch (const Error& error) {
    note(error.what());
    throw;
  }
  note("");
}

AuditCount ScheddPoller::audit(Timestamp now, const std::stop_token& stop) {
  const Timestamp began = std::floor(wall_time());
  const Span polled = followed(now);
  CondorWriter writer(store_, {.new_jobs_from = polled.from, .counts_until = polled.to});
  const auto reading = schedd_.each_run_after(std::nullopt, {.timeout = hour, .stop = stop},
                                              [&](Run&& run) { writer.add(std::move(run)); });
  writer.flush();
  close_vanished(began);
  if (reading.gaps.empty())
    CondorGaps(store_, name()).close_if([&](const condor::Gap& gap) {
      return gap.cause == condor::GapCause::unreadable_ad && gap.span.to <= began;
    });
  return writer.count();
}

}  // namespace crossjack
