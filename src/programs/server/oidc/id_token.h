#pragma once

#include "programs/server/oidc/provider.h"

namespace crossjack::oidc {

// By how much the provider's clock may differ from the server's.
inline constexpr Seconds clock_tolerance = minute;
// The token comes straight from the provider, so it is always new. This bounds how long its use is
// remembered.
inline constexpr Seconds oldest_id_token = 10 * minute;

// Checks an ID token as OpenID Connect Core 3.1.3.7 says, and throws a Refusal that names the fault.
// The device flow has no nonce, and passes an empty one.
SignedToken verified_id_token(std::string_view text, Provider& provider, std::string_view nonce,
                              Timestamp now);

}  // namespace crossjack::oidc
