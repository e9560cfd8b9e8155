#pragma once

#include <algorithm>

#include "model/run.h"

namespace crossjack {

// Whether accounting calls a Slurm job running long after slurmctld must have ended it. That happens when the
// message about its end is lost, and sacct then counts the job's time for ever.
//
// Slurm's limit and its elapsed time both leave out suspension, and a suspended job's time stands still.
// The record does not say what OverTimeLimit allows, so the margin is wider than sites set that.
inline bool is_runaway(const Run& run, Timestamp now) {
  if (!run.scheduler->can_lose_ends || run.state != JobState::running || !run.started_at || run.ended_at)
    return false;
  const Seconds limit = run.time_limit_seconds.value_or(365 * day);  // Slurm plans a year for UNLIMITED.
  const Seconds elapsed = run.elapsed_seconds.value_or(0) + std::max(0.0, now - run.recorded_at);
  return elapsed > limit + std::max(12 * hour, limit / 4);
}

}  // namespace crossjack
