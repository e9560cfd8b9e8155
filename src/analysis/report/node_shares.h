#pragma once

#include <vector>

#include "base/units.h"

namespace crossjack {

// Divides a job's CPUs or memory among its nodes. The scheduler gives only the total. The limits of the
// nodes' cgroups tell the shares where they agree with it; otherwise the shares are equal.
std::vector<Figure> node_shares(Figure total, std::vector<Figure> limits);

}  // namespace crossjack
