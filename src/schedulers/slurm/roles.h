#pragma once

#include <map>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>
#include "schedulers/poller.h"

namespace crossjack::slurm {

// From lines of "user|admin level|account,account".
Roles parse_roles(std::string_view text);

// Asks sacctmgr. Throws an Error.
Roles read_roles(const std::stop_token& stop);

}  // namespace crossjack::slurm
