#pragma once

#include "model/run.h"

namespace crossjack {

// Where `sacct -T` seems to have cut a record to the period that it was asked for. Its running time is then
// right for that period, and its CPU time is that of whole steps. Run::reason holds this.
struct Cuts {
  bool start = false;
  bool end = false;
  bool either = false;  // Only its CPU time shows it.
};

Cuts cuts_of(const Run& run);
void set_cuts(Run& run, Cuts cuts);
inline bool is_truncated(const Run& run) { return run.scheduler->has_steps && !run.reason.empty(); }

// Whether its CPUs needed longer than its running time for its CPU time, and its limit allowed them that.
bool outlasts_running_time(const Run& run);

// Gives a step the span that it and another copy of it cover.
void widen(StepRecord& step, const StepRecord& copy);
// The same for two records of one run, with their steps. False if they agree on start and end.
bool widen(Run& run, const Run& copy);

}  // namespace crossjack
