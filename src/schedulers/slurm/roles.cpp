#include "schedulers/slurm/roles.h"

#include "base/os/subprocess.h"
#include "base/text.h"

namespace crossjack::slurm {

Roles parse_roles(std::string_view text) {
  Roles roles;
  for (auto line : split(text, '\n')) {
    const auto user = take_until(line, '|');
    const auto level = take_until(line, '|');
    Role role{level == "Operator" || level == "Administrator", {}};
    for (const auto account : split(line, ','))
      if (!account.empty()) role.accounts.emplace_back(account);
    if (role.admin || !role.accounts.empty()) roles.emplace(user, std::move(role));
  }
  return roles;
}

Roles read_roles(const std::stop_token& stop) {
  return parse_roles(output_of({{"sacctmgr", "--parsable2", "--noheader", "show", "user", "withcoord",
                                 "format=User,AdminLevel,Coordinators"},
                                {},
                                minute,
                                stop}));
}

}  // namespace crossjack::slurm
