#pragma once

#include <string>

namespace crossjack {

// The file of the certificate and key that agents and commands know this server by. It is made if the
// server's directory has none; `host` is then one more name in it. Throws an Error.
std::string own_certificate(const std::string& directory, const std::string& host = "");

}  // namespace crossjack
