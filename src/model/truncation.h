#pragma once

#include "model/run.h"

namespace crossjack {

inline bool is_truncated(const Run& run) { return run.cuts != Cuts{}; }

// Whether its CPUs needed longer than its running time for its CPU time, and its limit allowed them that.
bool outlasts_running_time(const Run& run);

// Gives a step the span that it and another copy of it cover.
void widen(StepRecord& step, const StepRecord& copy);
// The same for two records of one run, with their steps. False if they agree on start and end.
bool widen(Run& run, const Run& copy);

}  // namespace crossjack
