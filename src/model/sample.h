#pragma once

#include <vector>

#include "model/node_usage.h"

namespace crossjack {

// One look at a job or a step.
struct Sample {
  Reading reading;
  std::vector<CoreTime> cores;
  std::vector<Program> programs;  // CPU time since the look before, and resident memory now.
  std::vector<ProcessUsage> processes;
};

}  // namespace crossjack
