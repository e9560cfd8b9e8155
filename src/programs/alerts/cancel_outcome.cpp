#include "programs/alerts/cancel_outcome.h"

#include "analysis/alerts/cancellation.h"
#include "base/calendar_time.h"
#include "base/os/clock.h"
#include "base/text.h"
#include "schedulers/scheduler.h"

namespace crossjack::alerts {
namespace {

// How long after an attempt its command may take effect, with a margin for the scheduler's clock.
constexpr Seconds longest_cancellation = 5 * minute;

std::optional<Run> latest_record_of(const Run& run) {
  std::optional<Run> found;
  const JobQuery query{.clusters = {run.cluster}, .ids = {run.id}, .without_steps = true};
  for (Run& record : scheduler_of(*run.scheduler).records()->runs(query))
    if (record.id == run.id && record.user == run.user && !(found && found->ended_at) &&
        std::abs(record.started_at.value_or(0) - run.started_at.value_or(0)) <= 1)
      found = std::move(record);
  return found;
}

}  // namespace

CancelOutcome outcome_of(const OwedNotice& attempt) {
  const bool was_accepted = attempt.stage != CancelStage::intended;
  std::optional<Run> record;
  std::string doubt = "the scheduler has no record of its end yet";
  try {
    record = latest_record_of(attempt.run);
  } catch (const Error& error) {
    doubt = error.what();
  }
  if (record && record->ended_at) {
    // Records do not say who cancelled a job, so without the command's answer its time must fit.
    const bool is_ours =
        was_accepted || std::abs(*record->ended_at - attempt.attempted_at) <= longest_cancellation;
    // HTCondor records the eviction of a removed job before its removal.
    const bool was_stopped =
        record->state == JobState::cancelled || (was_accepted && record->state == JobState::evicted);
    return was_stopped && is_ours ? CancelOutcome::cancelled : CancelOutcome::not_cancelled;
  }
  const bool is_suspended = record && record->state == JobState::suspended;
  if (is_suspended || scheduler_of(*attempt.run.scheduler).change_in(attempt.run).empty())
    return wall_time() - attempt.attempted_at > longest_cancellation ? CancelOutcome::not_cancelled
                                                                     : CancelOutcome::still_running;
  // Accounting lags behind the queue.
  if (was_accepted) return CancelOutcome::cancelled;
  throw Error("{}", doubt);
}

void log_decision(const MailLog& log, const Run& run, std::string_view action, std::string_view reason) {
  const std::string line =
      fmt::format("{:%Y-%m-%dT%H:%M:%S}Z {} job {} of {}: {}: {}", utc_calendar(wall_time()), run.cluster,
                  run.id, run.user, action, reason);
  append_durably(log.place_in(cancel_zero_gpu_jobs.folder, "decisions.log"), printable(line) + "\n");
}

}  // namespace crossjack::alerts
