#pragma once

#include <string>

#include "analysis/report.h"

namespace crossjack::views {

struct TextOptions {
  bool colour = false;
  bool all = false;  // Every node, step and part, however many.
};

// The report for a terminal, 80 columns wide.
std::string report_text(const Report& job, const TextOptions& options);

}  // namespace crossjack::views
