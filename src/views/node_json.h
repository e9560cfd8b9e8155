#pragma once

#include <string>
#include <vector>

#include "model/node_usage.h"

namespace crossjack::views {

// What is running on a node, for `crossjack-agent --once`.
std::string node_snapshot_json(const std::vector<const NodeUsage*>& jobs, const Reading& node,
                               const std::vector<std::string>& warnings);

// What the server last heard from an agent.
struct AgentState {
  std::string cluster;
  std::string node;
  std::string version;
  Timestamp heard_time = 0;
  bool live = false;
  Seconds clock_offset_seconds = 0;
  Reading reading;
  std::vector<std::string> warnings;
};

std::string agents_json(const std::vector<AgentState>& agents);

}  // namespace crossjack::views
