#pragma once

#include <string>
#include <vector>

#include "model/roofline.h"

namespace crossjack {

// The region that took longest, or else the whole. There must be a point.
const RooflinePoint& main_point(const Roofline& roofline);

// Gives a point the measured roofs of as many cores as it kept busy, and of its mix of precisions.
void choose_roofs(RooflinePoint& point, const std::vector<Roof>& roofs);

// Works out the rest of each point that has its two roofs, and the verdict and the advice.
void judge(Roofline& roofline);

std::string format_flops(double per_second);      // "41 GFLOP/s"
std::string format_bandwidth(double per_second);  // "18 GB/s"

}  // namespace crossjack
