#pragma once

#include <functional>
#include <string>
#include <vector>

#include "collect/gpu/gpu.h"
#include "model/gpu_layout.h"
#include "model/power_model.h"

// Empty texts and functions switch their feature off. The functions are called on other threads, may be
// slow, and throw an Error if they fail.

namespace crossjack {

struct GpuOptions {
  std::string library;
  Seconds interval = 5;
  bool profiling = true;
  bool ask_cgroups = false;
  std::string directory;
  std::string jobstats_directory;
  std::function<GpuLayout(const std::string& node)> layout;
  std::function<std::vector<GpuReading>()> dcgm;
  Seconds dcgm_interval = 30;
  std::string dcgm_job_directory;
};

struct ChassisPower {
  Figure watts;
  double nodes = 1;  // How many draw it together.
};

struct EnergyOptions {
  std::vector<std::string> meters;  // Best first.
  std::function<ChassisPower()> ipmi;
  std::function<ChassisPower()> redfish;
  std::function<ChassisPower()> agent;  // What the node's agent passes on. It comes before all meters.
  Seconds meter_interval = 10;
  Figure idle_watts;
  PowerModel model;
};

inline constexpr auto meter_names =
    std::to_array<std::string_view>({"cray", "redfish", "ipmi", "hwmon", "rapl", "hwmon-cpu"});

struct DeviceOptions {
  GpuOptions gpu;
  EnergyOptions energy;
};

using Clock = std::function<Timestamp()>;

}  // namespace crossjack
