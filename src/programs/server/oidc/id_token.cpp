#include "programs/server/oidc/id_token.h"

#include <algorithm>

#include "programs/server/access.h"

namespace crossjack::oidc {
namespace {

void require_of_token(bool holds, std::string_view fault) {
  if (!holds) throw Refusal(403, fmt::format("the provider's ID token {}", fault));
}

bool is_for(const Document& claims, const std::string& client_id) {
  const auto audience = claims.texts("aud");
  if (std::ranges::count(audience, client_id) == 0) return false;
  return claims.has("azp") ? claims.text("azp") == client_id : audience.size() == 1;
}

void check_times(const Document& claims, Timestamp now) {
  const Timestamp issued_at = claims.number("iat").value_or(0);
  require_of_token(now < claims.number("exp").value_or(0) + clock_tolerance, "has expired");
  require_of_token(now < issued_at + oldest_id_token, "was issued too long ago");
  require_of_token(std::max(issued_at, claims.number("nbf").value_or(0)) <= now + clock_tolerance,
                   "is not valid yet; ask an admin to check the clocks");
}

}  // namespace

SignedToken verified_id_token(std::string_view text, Provider& provider, std::string_view nonce,
                              Timestamp now) {
  require_of_token(!text.empty(), "is missing; ask an admin to allow this client the scope openid");
  const auto token = SignedToken::parse(text);
  if (!token) throw Refusal(403, "the provider's ID token is not a signed JWT");
  const std::string algorithm = token->header.text("alg");
  require_of_token(
      is_accepted_algorithm(algorithm),
      fmt::format("has the algorithm '{}'; ask an admin to choose RS256 or ES256", excerpt(algorithm)));
  require_of_token(!token->header.has("crit"), "needs an extension that Crossjack does not have");
  require_of_token(provider.has_signed(*token), "is not signed with one of the provider's keys");

  const Document& claims = token->claims;
  require_of_token(claims.text("iss") == provider.options().issuer.text, "is from another issuer");
  require_of_token(is_for(claims, provider.options().client_id), "is for another client");
  check_times(claims, now);
  require_of_token(nonce.empty() || claims.text("nonce") == nonce, "is for another sign-in");
  require_of_token(!claims.text("sub").empty(), "names no subject");
  return *token;
}

}  // namespace crossjack::oidc
