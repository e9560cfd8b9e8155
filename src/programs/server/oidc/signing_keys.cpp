#include "programs/server/oidc/signing_keys.h"

#include <openssl/err.h>

#include <algorithm>
#include <array>
#include <jwt/algorithm.hpp>

#include "base/text.h"
#include "programs/server/oidc/encoding.h"
#include "programs/server/oidc/public_key.h"

namespace crossjack::oidc {
namespace {

struct Algorithm {
  std::string_view name;
  std::string_view family;
  jwt::verify_func_t verify;
};

constexpr std::array<Algorithm, 6> algorithms{{{"RS256", "RSA", jwt::PEMSign<jwt::algo::RS256>::verify},
                                               {"RS384", "RSA", jwt::PEMSign<jwt::algo::RS384>::verify},
                                               {"RS512", "RSA", jwt::PEMSign<jwt::algo::RS512>::verify},
                                               {"ES256", "P-256", jwt::PEMSign<jwt::algo::ES256>::verify},
                                               {"ES384", "P-384", jwt::PEMSign<jwt::algo::ES384>::verify},
                                               {"ES512", "P-521", jwt::PEMSign<jwt::algo::ES512>::verify}}};

// Some providers pad the numbers of their keys.
std::string key_number(const Document& key, std::string_view name) {
  const std::string text = key.text(name);
  return from_base64url(text.substr(0, text.find('='))).value_or("");
}

}  // namespace

std::optional<SignedToken> SignedToken::parse(std::string_view text) {
  if (std::ranges::count(text, '.') != 2) return std::nullopt;
  std::string_view rest = text;
  const auto header = Document::parse(from_base64url(take_until(rest, '.')).value_or(""));
  const auto claims = Document::parse(from_base64url(take_until(rest, '.')).value_or(""));
  if (!header || !claims || !from_base64url(rest)) return std::nullopt;
  return SignedToken{*header, *claims, std::string(text.substr(0, text.rfind('.'))), std::string(rest)};
}

bool is_accepted_algorithm(std::string_view name) {
  return std::ranges::count(algorithms, name, &Algorithm::name) > 0;
}

SigningKeys::SigningKeys(const Document& key_set) {
  for (const Document& given : key_set.objects("keys")) {
    if (given.has("use") && given.text("use") != "sig") continue;
    Key key{.id = given.text("kid"), .algorithm = given.text("alg")};
    if (given.text("kty") == "RSA") {
      key.family = "RSA";
      key.pem = rsa_public_key(key_number(given, "n"), key_number(given, "e"));
    } else if (given.text("kty") == "EC") {
      key.family = given.text("crv");
      key.pem = ec_public_key(key.family, key_number(given, "x"), key_number(given, "y"));
    }
    if (!key.pem.empty()) keys_.push_back(std::move(key));
  }
  ERR_clear_error();
}

bool SigningKeys::verify(const SignedToken& token) const {
  const std::string name = token.header.text("alg");
  const auto* const algorithm = std::ranges::find(algorithms, name, &Algorithm::name);
  if (algorithm == algorithms.end()) return false;
  const std::string id = token.header.text("kid");
  return std::ranges::any_of(keys_, [&](const Key& key) {
    if (key.family != algorithm->family || (!key.algorithm.empty() && key.algorithm != name)) return false;
    if (!id.empty() && !key.id.empty() && key.id != id) return false;
    const auto [is_valid, error] = algorithm->verify(key.pem, token.signed_text, token.signature);
    ERR_clear_error();
    return is_valid && !error;
  });
}

}  // namespace crossjack::oidc
