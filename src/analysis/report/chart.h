#pragma once

#include <optional>

#include "analysis/report/coverage.h"
#include "model/report.h"

namespace crossjack {

inline constexpr std::size_t most_chart_steps = 48;

// The nodes' timelines, added up. Nothing if there are none.
std::optional<Chart> chart_of(const RunCoverage& coverage);

// One node's CPUs and memory in the chart's steps.
std::map<std::string, std::vector<Figure>> node_series(const Chart& chart, const NodeCoverage& node);

// One card's metric in the chart's steps, from its usage in each of the node's cgroups. With `idle_before`,
// it is zero until it was first read.
std::vector<Figure> gpu_series(const Chart& chart, const NodeCoverage& node,
                               const std::vector<std::pair<const NodeUsage*, const GpuUsage*>>& holdings,
                               Metric metric, bool idle_before);

}  // namespace crossjack
