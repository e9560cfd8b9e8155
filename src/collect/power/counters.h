#pragma once

#include <string>
#include <vector>

#include "base/os/dir.h"
#include "model/sensor.h"

// The kernel's counters of energy, which are quick to read.

namespace crossjack {

struct EnergyCounter {
  std::string name;
  KernelFile file;
  double joules_per_unit = 1;
  Figure wraps_at_joules;

  [[nodiscard]] Figure joules() const;
};

// Those that add up to the processors and their memory. Cores are a part of their package, and "psys" has
// all of these in it. Since Linux 5.10 only root can read them.
std::vector<EnergyCounter> rapl_counters(const Dir& root);

// The whole node's, GPUs included.
std::vector<EnergyCounter> cray_counters(const Dir& root);

// The node, and those of its parts that have meters of their own.
std::vector<Sensor> cray_sensors(const Dir& root);

// The sum of the processors' thermal design powers, which anyone can read.
Figure rated_cpu_watts(const Dir& root);

// What was used between two readings. Unknown if the counter may have wrapped twice, or was set back.
Figure joules_between(Figure earlier, Figure later, Figure wraps_at_joules, Seconds elapsed);

}  // namespace crossjack
