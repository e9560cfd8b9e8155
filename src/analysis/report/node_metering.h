#pragma once

#include "analysis/report/coverage.h"
#include "model/report.h"

namespace crossjack {

// What the meters of a run's nodes gave it, without its GPUs.
struct Metering {
  double joules = 0;
  double share = 0;  // Of the run's node-time.
  Figure rated_cpu_watts;
  bool includes_gpus = false;
  std::vector<std::string> meters;
};

// Idle power goes by the CPUs that the scheduler gave the run, whatever the agent took it to hold.
Metering metering_of(const Report& run, const RunCoverage& coverage);

bool is_gpu_meter(const std::string& name);

// Adds those that are new, up to a limit.
void add_meter_names(std::vector<std::string>& names, const std::vector<std::string>& more);

}  // namespace crossjack
