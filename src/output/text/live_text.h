#pragma once

#include <string>

#include "analysis/live/live.h"

namespace crossjack::views {

struct LiveTextOptions {
  bool colour = false;
  std::size_t rows = std::string::npos;  // Tables are cut to fit in so many.
};

// For `crossjack top`, 80 columns wide.
std::string live_text(const LiveView& view, const LiveTextOptions& options);

}  // namespace crossjack::views
