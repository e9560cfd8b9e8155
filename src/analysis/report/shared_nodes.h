#pragma once

#include "model/report.h"

namespace crossjack {

// Shows what the nodes that a run shared did in all, apart from the run's own figures.
void take_shared_nodes(Report& report, const MeasuredRun& run, Timestamp now);

}  // namespace crossjack
