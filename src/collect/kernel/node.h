#pragma once

#include "base/os/dir.h"
#include "model/metric.h"

namespace crossjack {

// The metrics of the whole node, from `root`/proc and `root`/sys. What the node lacks stays unknown.
Reading read_node(const Dir& root);

}  // namespace crossjack
