#pragma once

#include <string>

#include "analysis/report/summary_use.h"

namespace crossjack::views {

struct TextOptions {
  bool colour = false;
  bool all = false;                               // Every node, step, part and finding, however many.
  std::optional<JobstatsMeters> jobstats_meters;  // In place of ours.
};

// The report for a terminal, 80 columns wide.
std::string report_text(const Report& job, const TextOptions& options);

}  // namespace crossjack::views
