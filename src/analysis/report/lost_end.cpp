#include "analysis/report/lost_end.h"

#include <fmt/core.h>

#include <algorithm>

#include "model/runaway.h"
#include "model/truncation.h"

namespace crossjack {
namespace {

// By which the times of a job, its steps and its cgroups can differ.
constexpr Seconds ending_takes = 2 * minute;

// The server closes a job in this way when sacct has forgotten it.
bool was_forgotten(const Run& run) {
  return run.state == JobState::unknown && run.ended_at && !run.elapsed_seconds;
}

// slurmctld can record a job's last state without its end, and sacct then counts on as if it were running.
bool counts_on_after_end(const Run& run) {
  return !run.ended_at && run.state != JobState::running && run.state != JobState::suspended &&
         run.state != JobState::none &&
         run.elapsed_seconds > run.time_limit_seconds.value_or(365 * day) + ending_takes;
}

// sacctmgr ends a runaway at its start. Only signs of later life tell that from a job that took no time.
bool was_closed_by_admin(const Run& run, const std::vector<NodeUsage>& usages) {
  const Timestamp start = std::max(run.started_at.value_or(0), run.submitted_at);
  if (run.ended_at != start || (run.state != JobState::completed && run.state != JobState::failed))
    return false;
  if (run.has_all_steps && !run.elapsed_seconds) return true;  // The server had seen it running.
  const Timestamp later = start + ending_takes;
  return std::ranges::any_of(run.steps,
                             [&](const StepRecord& step) {
                               return step.name != "extern" &&
                                      std::max(step.started_at, step.ended_at) > later;
                             }) ||
         std::ranges::any_of(usages, [&](const NodeUsage& usage) { return usage.lifetime().to > later; });
}

// A site can let jobs run on past their limit for ever.
bool is_seen_running(const MeasuredRun& run, Timestamp now) {
  return std::ranges::any_of(run.usages, [&](const NodeUsage& usage) {
    return !usage.ended_at && usage.lifetime().to > now - 15 * minute;
  });
}

// Other cgroups come and go with the steps. That of the batch or extern step lasts as long as the job.
Figure measured_end_of(const MeasuredRun& run) {
  Figure end;
  bool has_lasting_cgroup = false;
  for (const NodeUsage& usage : run.usages) {
    if (!usage.ended_at || (!usage.complete && *usage.ended_at > usage.sampled_at + ending_takes))
      return std::nullopt;
    raise_to(end, std::floor(*usage.ended_at + usage.clock_offset));
    // A resize leaves the steps with the earlier run.
    has_lasting_cgroup |= (run.follows_resize && usage.lifetime().from <= run.record.started_at) ||
                          std::ranges::any_of(usage.steps, [](const StepUsage& step) {
                            return step.name == "batch" || step.name == "extern";
                          });
  }
  return has_lasting_cgroup && run.outside_source == nullptr ? end : std::nullopt;
}

bool can_lose_end(const Run& run) { return run.scheduler->can_lose_ends && run.started_at; }

// Empty if the record has the run's true end.
std::string cause_of_lost_end(const MeasuredRun& run, bool runs_away) {
  const Run& record = run.record;
  const std::string_view title = record.scheduler->title;
  const std::string_view command = record.scheduler->terms.runaway_command;
  if (runs_away)
    return fmt::format(
        "{}'s accounting still calls it running, far past its time limit; an admin can close such jobs with `{}`.",
        title, command);
  if (counts_on_after_end(record))
    return fmt::format("{}'s accounting has no end for it; an admin can close such jobs with `{}`.", title,
                       command);
  if (was_forgotten(record))
    return fmt::format("{}'s accounting never recorded its end, and has no record of it any more.", title);
  if (was_closed_by_admin(record, run.usages))
    return fmt::format("{}'s accounting missed its end, and `{}` then set the end to the start.", title,
                       command);
  return "";
}

}  // namespace

std::optional<LostEnd> lost_end_of(const MeasuredRun& run, Timestamp now) {
  const Run& record = run.record;
  if (!can_lose_end(record)) return std::nullopt;
  if (is_truncated(record))
    return LostEnd{
        .note = fmt::format(
            "Its record seems to be cut to a period by `{} -T`, so its running time is unknown and its use is not judged. Save it without -T.",
            record.scheduler->terms.accounting)};
  const bool runs_away = is_runaway(record, now) && !is_seen_running(run, now);
  const std::string cause = cause_of_lost_end(run, runs_away);
  if (cause.empty()) return std::nullopt;

  const Timestamp start = record.started_at.value_or(0);
  const Figure end = measured_end_of(run);
  if (!end) return LostEnd{.note = fmt::format("{} Its running time and core-hours are unknown.", cause)};
  // sacct's count of a running job lags the clock by the time for which the job was suspended.
  const Seconds lag = runs_away ? record.recorded_at - start - record.elapsed_seconds.value_or(0) : 0;
  return LostEnd{end, std::max(0.0, *end - start - (lag > ending_takes ? std::floor(lag) : 0)),
                 fmt::format("{} Its end and its running time are as the agents measured them.", cause)};
}

bool has_lost_end(const Run& run) {
  return can_lose_end(run) && (is_runaway(run, run.recorded_at) || counts_on_after_end(run) ||
                               was_forgotten(run) || was_closed_by_admin(run, {}));
}

}  // namespace crossjack
