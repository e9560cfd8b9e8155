#pragma once

#include "analysis/report/energy.h"
#include "model/job.h"

namespace crossjack {

// The figures of one run, each from its best source. Findings and the verdict come later.
Report report_run(const MeasuredRun& run, Timestamp now, const Tariff& tariff);

}  // namespace crossjack
