#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "model/node_usage.h"

namespace crossjack {

struct GpuProcess {
  pid_t pid = 0;
  Figure memory_bytes;
  std::string cgroups;      // Its /proc/PID/cgroup; empty if there is no such process in our view.
  bool only_draws = false;  // As a desktop does, on any card with a screen.
};

// One look at a whole card or a MIG slice. A card that is cut into slices is not listed itself.
struct GpuReading {
  GpuIdentity gpu;
  std::string card;       // The UUID of the card that it is, or is on.
  double card_share = 1;  // Its part of that card.
  std::string device;     // The file below /dev that a job needs for it.
  // Counters are totals from any origin. Power and energy are those of the whole card.
  Reading reading;
  Figure last_xid;
  std::optional<std::vector<GpuProcess>> processes;  // Unknown if the source does not list them.
  const char* source = "";
  Seconds age = 0;          // Its utilization may tell of work that was done this long ago.
  Seconds profile_age = 0;  // The same for its profiling metrics.
};

}  // namespace crossjack
