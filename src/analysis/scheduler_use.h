#pragma once

#include "analysis/report.h"
#include "model/run.h"

// What the scheduler's own accounting says was used.

namespace crossjack {

Use scheduler_use(const StepRecord& step);
Use scheduler_use(const Run& run);

}  // namespace crossjack
