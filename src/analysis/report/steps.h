#pragma once

#include <vector>

#include "model/job.h"
#include "model/report.h"

namespace crossjack {

// Each step that the scheduler or an agent knows of, with the agents' figures where they saw all of it.
std::vector<StepReport> report_steps(const MeasuredRun& run, Timestamp now);

}  // namespace crossjack
