#pragma once

#include <map>
#include <string>

#include "base/units.h"

namespace crossjack {

// What Jobstats keeps of a job in Slurm's AdminComment. Any figure may be missing.
struct JobstatsSummary {
  struct Gpu {
    Figure percent_busy;
    Figure used_bytes;
    Figure total_bytes;

    bool operator==(const Gpu&) const = default;
  };

  struct Node {
    Figure cpus;
    Figure cpu_seconds;
    Figure used_bytes;
    Figure total_bytes;
    std::map<std::string, Gpu> gpus;  // By minor number.

    bool operator==(const Node&) const = default;
  };

  std::map<std::string, Node> nodes;
};

}  // namespace crossjack
