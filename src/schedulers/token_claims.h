#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace crossjack {

// The claims of a JSON Web Token that a scheduler has made. Only the scheduler has the key, so no claim
// counts until the scheduler has verified the token.
class TokenClaims {
 public:
  // Throws an Error unless the token is three parts of base64url, and the second is a JSON object.
  explicit TokenClaims(std::string_view token);

  // Empty if the claim is absent or is not text. A member of an object is named as in "id.name".
  [[nodiscard]] std::string text(const std::string& name) const;
  // Nothing unless the claim is a whole number from 0 up.
  [[nodiscard]] std::optional<std::uint64_t> number(const std::string& name) const;

 private:
  std::map<std::string, std::string> texts_;
  std::map<std::string, std::uint64_t> numbers_;
};

// Takes either alphabet of base64, with or without padding.
std::optional<std::string> from_any_base64(std::string_view text);

}  // namespace crossjack
