#pragma once

#include <optional>

#include "analysis/coverage.h"
#include "analysis/report.h"

namespace crossjack {

inline constexpr std::size_t most_chart_steps = 48;

// The nodes' timelines, added up. Nothing if there are none.
std::optional<Chart> chart_of(const RunCoverage& coverage);

}  // namespace crossjack
