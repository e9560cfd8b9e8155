#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace crossjack::oidc {

// Base64 with the URL's alphabet and no padding.
std::string to_base64url(std::string_view bytes);
std::optional<std::string> from_base64url(std::string_view text);

// Leaves "-._~" as they are, for providers that compare a client's id and secret without decoding them.
std::string form_encode(std::string_view text);

using Form = std::vector<std::pair<std::string_view, std::string>>;
// As a query, or as the body of a POST.
std::string form_text(const Form& form);

}  // namespace crossjack::oidc
