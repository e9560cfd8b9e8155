#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/report.h"

namespace crossjack::findings {

// Where waste begins to be worth a word, and how much room advice leaves.
struct Limits {
  Seconds shortest_run = 10;  // Start-up costs swamp anything shorter.
  Seconds shortest_command = 1;
  double least_coverage = 0.98;
  double low_cpu_efficiency = 0.6;
  double aimed_cpu_efficiency = 0.8;
  double low_memory_efficiency = 0.5;
  Bytes least_unused_memory = 256 * mebibyte;    // On each node.
  Bytes least_unused_sampled_memory = gibibyte;  // The same, where a spike may have been missed.
  double memory_headroom = 1.2;
  double low_time_efficiency = 0.25;
  Seconds least_unused_time = 30 * minute;
  double time_headroom = 1.5;
};

// A rule looks at one plain job, array task or component. It has no clock and no storage.
using Rule = std::optional<Finding>(const Report& job, const Limits& limits);

Rule out_of_memory, timeout, serial_code, idle_cpus, too_much_memory, too_much_time;

// Failures first, then waste.
std::vector<Finding> find_all(const Report& job, const Limits& limits);

// Whether the finding is about how the job ended, rather than about what it wasted.
bool is_failure(const Finding& finding);

// Whether the job ran for long enough, and enough of that is known, to judge what it left unused.
bool can_judge(const Report& job, const Limits& limits);

}  // namespace crossjack::findings
