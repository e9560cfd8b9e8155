#include "programs/server/exports.h"

#include <algorithm>

#include "analysis/report/join.h"
#include "base/os/clock.h"
#include "base/text.h"
#include "model/resize.h"
#include "model/run_versions.h"
#include "model/runaway.h"

namespace crossjack {
namespace {

// Its runs as one. Nothing while it is in the queue, or if it never held a slot, as DAGMan does not.
std::optional<Run> all_attempts_as_one(const JobPart& part) {
  const Run& last = part.back().record;
  const bool has_left = last.state == JobState::completed || last.state == JobState::failed ||
                        last.state == JobState::cancelled;
  if (!has_left || last.attempt.basis != Attempt::job_ad) return std::nullopt;
  std::optional<Run> whole;
  for (const MeasuredRun& each : part) {
    if (!each.record.started_at) continue;
    const std::optional<Run> earlier = std::exchange(whole, each.record);
    whole->elapsed_seconds = each.record.attempt.wall_seconds;
    if (!earlier) continue;
    whole->started_at = earlier->started_at;
    add_to(whole->elapsed_seconds, earlier->elapsed_seconds);
    add_to(whole->cpu_seconds, earlier->cpu_seconds);
    whole->cpu_user_seconds = whole->cpu_system_seconds = std::nullopt;
  }
  if (!whole || whole->undated || (!whole->cpus && !whole->nodes)) return std::nullopt;
  std::tie(whole->state, whole->ended_at, whole->exit_code, whole->signal) =
      std::tie(last.state, last.ended_at, last.exit_code, last.signal);
  return whole;
}

// What agents measure of a resized job is shared out among its runs only when it has ended.
bool goes_on(const Run& run, RecordStore& store) {
  return std::ranges::any_of(store.runs_of(run.cluster, run.raw_id), [&](const Run& later) {
    return later.submitted_at > run.submitted_at && !later.ended_at && !is_runaway(later, wall_time());
  });
}

}  // namespace

std::optional<views::UsageDocument> document_of(const JobPart& part, std::size_t index,
                                                const std::function<Report()>& report) {
  const Run& run = part[index].record;
  if (!run.ended_at) return std::nullopt;
  if (run.scheduler->numbers_attempts) {
    const auto whole = index + 1 == part.size() ? all_attempts_as_one(part) : std::nullopt;
    return whole ? std::optional(views::usage_document(*whole, report(), true)) : std::nullopt;
  }
  if (!run.started_at || run.state == JobState::unknown) return std::nullopt;
  const bool is_first = std::ranges::none_of(std::span(part).first(index), [](const MeasuredRun& earlier) {
    return earlier.record.started_at.has_value();
  });
  const Report all = report();
  return views::usage_document(run, all.runs.empty() ? all : all.runs.at(index), is_first);
}

std::optional<views::UsageDocument> document_of(const Run& run, StoredJobs& jobs, Timestamp now) {
  // The whole job is joined, so that each usage goes to its own run.
  for (const JobPart& part : parts_of(jobs.store.runs.runs_of(run.cluster, run.raw_id))) {
    for (std::size_t i = 0; i < part.size(); ++i) {
      if (run_order(part[i].record) != run_order(run)) continue;
      Job job{part.back().record.id, {part}, now};
      jobs.finder.attach_measurements(job);  // That corrects a record which the job's owner can edit.
      return document_of(job.parts.front(), i, [&] { return jobs.finder.report_of(job); });
    }
  }
  return std::nullopt;
}

std::vector<ExportResult> send_exports(const ExportOptions& options, StoredJobs& jobs, sql::Lock& lock,
                                       const std::vector<ExportState>& again, const std::stop_token& stop) {
  const Timestamp now = wall_time();
  const sql::Integrity& integrity = jobs.store.integrity;
  // A store that has vanished no longer knows what has been sent. Nothing fills a gap that is a day old.
  if (const auto doubt = integrity.has_vanished() ? integrity.damage() : jobs.poller.gap_in({now - day, now}))
    throw Error("nothing is sent for now: {}", *doubt);
  const bool awaits_repair = jobs.poller.awaits_repair();
  bool holds_cut_runs = false;
  const auto may_change = [&](const Run& run) {
    const bool is_cut = awaits_repair && may_be_cut(run);
    holds_cut_runs |= is_cut;
    return is_cut || awaits_steps(run) || (ends_in_resize(run) && goes_on(run, jobs.store.runs));
  };
  const auto describe = [&](const Run& run) {
    lock.confirm();
    return document_of(run, jobs, wall_time());
  };
  Exporter exporter(jobs.store.exports, options, describe, may_change);
  for (const ExportState state : again) exporter.reopen(state);
  std::vector<ExportResult> results = exporter.pass(now, stop);
  for (ExportResult& result : results)
    if (holds_cut_runs && result.problem.empty()) result.problem = awaiting_repair;
  return results;
}

void export_due(const ExportOptions& options, StoredJobs& jobs, const std::stop_token& stop) {
  const auto lock = jobs.store.database.try_lock(LockName::exporting);
  if (!lock) return;
  std::vector<std::string> problems;
  for (const ExportResult& result : send_exports(options, jobs, *lock, {}, stop))
    if (!result.problem.empty())
      problems.push_back(fmt::format("{}: {}", result.destination, result.problem));
  if (!problems.empty()) throw Error("{}", join(problems, "; "));
}

}  // namespace crossjack
