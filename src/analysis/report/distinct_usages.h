#pragma once

#include <functional>
#include <vector>

#include "model/node_usage.h"

namespace crossjack {

// Leaves one usage of each cgroup: the latest copy. An agent that was restarted with another name for its
// cluster or node has sent a cgroup under both, and the copy takes a name that `fits` if there is one.
void keep_distinct(std::vector<NodeUsage>& usages, const std::function<bool(const UsageKey&)>& fits);

}  // namespace crossjack
