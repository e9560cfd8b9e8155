#pragma once

#include <string>

#include "analysis/report/roofline.h"

namespace crossjack::views {

// A log-log chart with no script and no outside reference. Points are numbered in their order.
std::string roofline_svg(const Roofline& roofline);

}  // namespace crossjack::views
