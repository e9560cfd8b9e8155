#pragma once

#include <string>

// Public keys as PEM, which the JWT library takes, from a JWK's big-endian numbers. Empty for an unusable
// key.

namespace crossjack::oidc {

std::string rsa_public_key(const std::string& modulus, const std::string& exponent);
std::string ec_public_key(const std::string& curve, const std::string& x, const std::string& y);

}  // namespace crossjack::oidc
