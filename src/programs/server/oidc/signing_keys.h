#pragma once

#include "programs/server/oidc/document.h"

namespace crossjack::oidc {

// A JWT in its parts. None of it is to be trusted before a key has verified it.
struct SignedToken {
  Document header;
  Document claims;
  std::string signed_text;  // The first two parts, as they came.
  std::string signature;    // In base64url.

  // Nothing if the text is not three parts of base64url, of which two are JSON objects.
  static std::optional<SignedToken> parse(std::string_view text);
};

// RS256 to RS512, and ES256 to ES512. With HS256, whoever has the client's secret could sign.
bool is_accepted_algorithm(std::string_view name);

// The provider's public keys.
class SigningKeys {
 public:
  // From a JWK set. Keys for encryption, of other types, and RSA keys under 2048 bits are left out.
  explicit SigningKeys(const Document& key_set);

  [[nodiscard]] bool empty() const { return keys_.empty(); }
  [[nodiscard]] bool verify(const SignedToken& token) const;

 private:
  struct Key {
    std::string id;
    std::string family;     // "RSA", or a curve's name.
    std::string algorithm;  // Empty for any of its family.
    std::string pem;
  };

  std::vector<Key> keys_;
};

}  // namespace crossjack::oidc
