#pragma once

#include "base/config/settings.h"
#include "collect/devices/options.h"

// Both throw a UsageError if a setting is faulty.

namespace crossjack {

// What any user can read of this machine.
DeviceOptions local_devices(const Settings& settings);

// With the scheduler's word on whose the GPUs are, and with the node's BMC and exporter.
DeviceOptions node_devices(const Settings& settings, const std::string& node);

}  // namespace crossjack
