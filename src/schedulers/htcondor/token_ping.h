#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace crossjack::condor {

// What the server must know of a schedd to have it verify IDTOKENs.
struct ScheddContact {
  std::string address;  // Empty for this machine's schedd, which needs no collector.
  std::string uid_domain;
};

// Asks as the server's own user. An empty name is this machine's schedd. Throws an Error.
ScheddContact contact_of_schedd(const std::string& name);

// Authenticates to the schedd with the token alone. Returns the user@domain that the schedd then sees, or
// nothing if the schedd refuses. Throws an Error if it cannot be asked.
//
// The result need not be the token's subject: if the token does not fit the schedd, and this process can read
// the pool's key, condor_ping signs one of its own.
std::optional<std::string> identity_with_token(const ScheddContact& schedd, std::string_view token);

}  // namespace crossjack::condor
