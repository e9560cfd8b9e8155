#pragma once

#include <map>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

namespace crossjack::slurm {

struct Role {
  bool admin = false;                 // An operator or administrator.
  std::vector<std::string> accounts;  // Those that the user coordinates.
};

using Roles = std::map<std::string, Role>;  // By user; ordinary users are left out.

// From lines of "user|admin level|account,account".
Roles parse_roles(std::string_view text);

// Asks sacctmgr. Throws an Error.
Roles read_roles(const std::stop_token& stop);

}  // namespace crossjack::slurm
