#pragma once

#include "model/report.h"

namespace crossjack {

// Of a run's CPUs, if LDMS has its nodes' rates; and of its GPUs, if their activity and rated peaks are
// known.
std::vector<Roofline> rooflines_of(const Report& run, const std::optional<NodeRates>& rates);

}  // namespace crossjack
