#pragma once

#include "base/config/settings.h"

namespace crossjack {

struct TokenArguments {
  std::string user;
  double days = 30;
  bool list = false;
  bool revoke = false;
};

// Run by root, these two act as the owner of the server's directory.
void token_command(const TokenArguments& arguments, const Settings& settings);
void pin_command(const Settings& settings);

// Makes what is missing of the site key, the certificate and the settings for a server at HOST[:PORT].
// Returns the exit status.
int setup_command(const std::string& address, const Settings& settings);

// Files that root made in the server's directory would be closed to the server, whose user may also have put
// links there. Does nothing for other users.
void act_as_owner_of(const std::string& directory);

}  // namespace crossjack
