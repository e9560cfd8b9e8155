#pragma once

#include "analysis/report/lost_step.h"
#include "model/job.h"
#include "model/report.h"

// What the scheduler's own accounting says was used.

namespace crossjack {

Use scheduler_use(const StepRecord& step);

// What a lost step has a share in is unknown.
Use scheduler_use(const Run& run);

// A resized job nearly always loses steps. Its figures stand as lower bounds, and no step counts as lost.
Use scheduler_use(const MeasuredRun& run);
std::optional<LostStep> lost_step_of(const MeasuredRun& run);

}  // namespace crossjack
