#pragma once

#include <optional>

#include "base/net/http.h"

namespace crossjack::oidc {

// A URL of the provider's. Unlike an http::Url, it keeps its text exactly, and may have a query.
struct Address {
  std::string text;
  http::Url origin;
  std::string host;    // For the Host header, from which some providers work out their issuer.
  std::string target;  // Path and query.

  // Nothing unless the URL is https, or http on loopback.
  static std::optional<Address> parse(std::string_view url);
};

}  // namespace crossjack::oidc
