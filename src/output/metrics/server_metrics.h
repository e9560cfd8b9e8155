#pragma once

#include "analysis/live/live.h"
#include "output/json/node_json.h"

namespace crossjack::views {

// The server's /metrics: totals for each cluster, and its own health. It names no job or user.
std::string server_metrics(const std::vector<LiveJob>& jobs, const std::vector<AgentState>& agents,
                           const ServerHealth& health);

}  // namespace crossjack::views
