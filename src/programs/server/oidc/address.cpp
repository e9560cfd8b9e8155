#include "programs/server/oidc/address.h"

#include <algorithm>

#include "base/error.h"
#include "base/hostlist.h"
#include "base/text.h"

namespace crossjack::oidc {

std::optional<Address> Address::parse(std::string_view url) {
  const auto rest = url.starts_with("https:") ? after_prefix(url, "https://") : after_prefix(url, "http://");
  if (!rest || std::ranges::any_of(url, [](char c) { return c <= ' ' || c > '~' || c == '#' || c == '\\'; }))
    return std::nullopt;
  Address address{.text = std::string(url), .host = std::string(rest->substr(0, rest->find_first_of("/?")))};
  const auto target = rest->substr(address.host.size());
  address.target = fmt::format("{}{}", target.starts_with('/') ? "" : "/", target);
  try {
    address.origin = http::parse_url(url.substr(0, url.size() - target.size()));
  } catch (const UsageError&) {
    return std::nullopt;
  }
  if (!address.origin.tls && !is_loopback_name(address.origin.endpoint.host)) return std::nullopt;
  return address;
}

}  // namespace crossjack::oidc
