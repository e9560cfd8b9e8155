#pragma once

#include "base/config/settings.h"
#include "collect/devices/options.h"

// A faulty setting throws a UsageError.

namespace crossjack {

// What any user can read of this machine.
DeviceOptions local_devices(const Settings& settings);

// With the scheduler's word on whose the GPUs are, and with the commands that read the BMC and DCGM.
DeviceOptions node_devices(const Settings& settings, const std::string& node);

// A setting's text, with the node's name in place of "{node}".
std::string for_node(std::string text, const std::string& node);

}  // namespace crossjack
