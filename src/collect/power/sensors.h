#pragma once

#include <string_view>

#include "base/os/dir.h"
#include "base/units.h"

// Readings of power, in watts. They can take seconds. A meter that is switched off reads zero, which is
// given as unknown.

namespace crossjack {

// Whether any chip might give one of the next two. It is quick.
bool has_hwmon_power(const Dir& root);

// From ACPI's power meter, GPUs included.
Figure hwmon_node_watts(const Dir& root);

// Of all processor sockets.
Figure hwmon_cpu_watts(const Dir& root);

// From what ipmitool, ipmi-dcmi, ipmiutil or Cray's capmc prints. Other text throws an Error.
Figure parse_bmc_watts(std::string_view text);

}  // namespace crossjack
