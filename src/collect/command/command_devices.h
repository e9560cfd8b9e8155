#pragma once

#include <set>

#include "collect/devices/devices.h"
#include "collect/kernel/process_set.h"

namespace crossjack {

// The GPUs and the energy of one command. Its cards are those that its processes are seen on, and any that
// its slot names.
class CommandDevices {
 public:
  // The usage and the processes must outlive it.
  CommandDevices(DeviceOptions options, DeviceShare device_share, Clock clock, NodeUsage& usage,
                 const ProcessSet& processes);

  // After each sample of the usage, and then after its end.
  void sample();
  void finish();

 private:
  bool owns(const GpuProcess& process, const GpuReading& gpu);
  [[nodiscard]] bool has_open(const std::string& device) const;

  const ProcessSet& processes_;
  Devices devices_;
  DeviceShare device_share_;
  Tenant tenant_;
  std::set<pid_t> own_;
  std::set<pid_t> there_before_;
};

}  // namespace crossjack
