#include "programs/server/oidc/encoding.h"

#include <algorithm>

#include "base/codec/base64.h"
#include "base/net/http.h"
#include "base/text.h"

namespace crossjack::oidc {

std::string to_base64url(std::string_view bytes) {
  std::string text = wire::to_base64(bytes);
  std::erase(text, '=');
  std::ranges::replace(text, '+', '-');
  std::ranges::replace(text, '/', '_');
  return text;
}

std::optional<std::string> from_base64url(std::string_view text) {
  if (!std::ranges::all_of(text, [](char c) { return is_letter(c) || is_digit(c) || c == '-' || c == '_'; }))
    return std::nullopt;
  std::string digits(text);
  std::ranges::replace(digits, '-', '+');
  std::ranges::replace(digits, '_', '/');
  digits.append((4 - digits.size() % 4) % 4, '=');
  return wire::from_base64(digits);
}

std::string form_encode(std::string_view text) {
  std::string encoded;
  for (const char c : text)
    encoded +=
        c == '-' || c == '.' || c == '_' || c == '~' ? std::string(1, c) : http::percent_encode({&c, 1});
  return encoded;
}

std::string form_text(const Form& form) {
  std::string text;
  for (const auto& [name, value] : form)
    text.append(text.empty() ? "" : "&").append(name).append("=").append(form_encode(value));
  return text;
}

}  // namespace crossjack::oidc
