#pragma once

#include <vector>

#include "analysis/report.h"
#include "model/job.h"

namespace crossjack {

// Each step that the scheduler or an agent knows of, with the agents' figures where they saw all of it.
std::vector<StepReport> report_steps(const MeasuredRun& run, Timestamp now);

}  // namespace crossjack
