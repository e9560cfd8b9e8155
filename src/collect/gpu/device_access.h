#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/os/dir.h"

namespace crossjack {

// Whether the processes of a cgroup may open each device file. The kernel shows nobody a cgroup's rules for
// devices, so a child process joins it for a moment and asks with access(2), which opens nothing. Unknown if
// that cannot be done, or if a file is missing or closed to this process too. The child keeps none of this
// process's descriptors. It can take tens of milliseconds, and is killed after two seconds.
std::optional<std::vector<bool>> devices_open_to(const Dir& cgroup, const std::vector<std::string>& paths);

}  // namespace crossjack
