#pragma once

#include "analysis/findings/rule.h"

namespace crossjack {

// The one line that sums up a report whose findings are set.
std::string verdict_on(const Report& job, const findings::Limits& limits);

// Slurm records zero both for a GPU that was not used and for one that it cannot measure.
bool shows_no_gpu_use(const Report& job);

}  // namespace crossjack
