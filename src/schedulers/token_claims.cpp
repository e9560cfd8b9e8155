#include "schedulers/token_claims.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/codec/base64.h"
#include "base/error.h"
#include "base/json_limits.h"
#include "base/text.h"

namespace crossjack {
namespace {

constexpr std::size_t longest_scheduler_token = 64 << 10;

// A scheduler stops reading at a NUL or a newline, and would then verify other text than is read here.
bool is_base64url(std::string_view part) {
  return !part.empty() && std::ranges::all_of(part, [](char c) {
    return is_letter(c) || is_digit(c) || c == '-' || c == '_';
  });
}

}  // namespace

TokenClaims::TokenClaims(std::string_view token) {
  const auto parts = split(token.substr(0, longest_scheduler_token), '.');
  const bool is_token = token.size() <= longest_scheduler_token && std::ranges::count(token, '.') == 2 &&
                        parts.size() == 3 && std::ranges::all_of(parts, is_base64url);
  const std::string body = is_token ? from_any_base64(parts[1]).value_or("") : "";
  const auto claims = nlohmann::json::parse(json_if_within(body, {.depth = 8}), nullptr, false);
  if (!claims.is_object()) throw Error("the credential is not a JSON Web Token");
  const auto keep = [&](const std::string& name, const nlohmann::json& value) {
    if (value.is_string()) texts_[name] = value.get<std::string>();
    if (value.is_number_unsigned()) numbers_[name] = value.get<std::uint64_t>();
  };
  for (const auto& claim : claims.items()) {
    keep(claim.key(), claim.value());
    if (!claim.value().is_object() || claim.key().size() > 64) continue;
    for (const auto& member : claim.value().items()) keep(claim.key() + "." + member.key(), member.value());
  }
}

std::string TokenClaims::text(const std::string& name) const {
  const auto found = texts_.find(name);
  return found == texts_.end() ? "" : found->second;
}

std::optional<std::uint64_t> TokenClaims::number(const std::string& name) const {
  const auto found = numbers_.find(name);
  return found == numbers_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<std::string> from_any_base64(std::string_view text) {
  std::string digits(text);
  std::ranges::replace(digits, '-', '+');
  std::ranges::replace(digits, '_', '/');
  digits.append((4 - digits.size() % 4) % 4, '=');
  return wire::from_base64(digits);
}

}  // namespace crossjack
