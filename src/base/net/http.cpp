#include "base/net/http.h"

#include <algorithm>

#include "base/error.h"
#include "base/hostlist.h"
#include "base/text.h"

namespace crossjack::http {

std::string_view header(const Headers& headers, std::string_view name) {
  const auto found = headers.find(name);
  return found == headers.end() ? std::string_view() : found->second;
}

Endpoint parse_endpoint(std::string_view text) {
  const auto colon = text.rfind(':');
  const auto port = to_number<std::uint16_t>(colon == std::string_view::npos ? "" : text.substr(colon + 1));
  auto host = text.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  if (!port || host.empty() || host.find_first_of("[]") != std::string_view::npos)
    throw UsageError("'{}' is not an address and a port, such as 127.0.0.1:7470", text);
  return {std::string(host), *port};
}

Url parse_url(std::string_view text) {
  const auto refuse = [text] {
    return UsageError("'{}' is not a server's URL, such as https://monitor:7470", text);
  };
  if (std::ranges::any_of(text,
                          [](char c) { return c <= ' ' || c > '~' || c == '@' || c == '?' || c == '#'; }))
    throw refuse();
  Url url;
  std::string_view default_port = ":7470";
  const auto mark = text.find("://");
  if (mark != std::string_view::npos) {
    const std::string scheme = to_lower(text.substr(0, mark));
    if (scheme != "http" && scheme != "https") throw refuse();
    url.tls = scheme == "https";
    default_port = url.tls ? ":443" : ":80";
    text.remove_prefix(mark + 3);
  }
  url.authority = text.substr(0, text.find('/'));
  url.prefix = text.substr(url.authority.size());
  while (url.prefix.ends_with('/')) url.prefix.pop_back();
  if (url.authority.ends_with(']') || url.authority.find(':') == std::string::npos)
    url.authority += default_port;
  try {
    url.endpoint = parse_endpoint(url.authority);
  } catch (const UsageError&) {
    throw refuse();
  }
  if (mark == std::string_view::npos) url.tls = !is_loopback_name(url.endpoint.host);
  return url;
}

std::string percent_encode(std::string_view text) {
  std::string encoded;
  for (const char c : text)
    encoded += is_letter(c) || is_digit(c) ? std::string(1, c)
                                           : fmt::format("%{:02X}", static_cast<unsigned char>(c));
  return encoded;
}

std::string percent_decode(std::string_view text) {
  std::string plain;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '%') {
      plain += text[i];
      continue;
    }
    const auto digits = text.substr(i + 1, 2);
    unsigned char byte = 0;
    if (digits.size() < 2 || std::from_chars(digits.begin(), digits.end(), byte, 16).ptr != digits.end())
      throw UsageError("the URL has a '%' without two hexadecimal digits");
    plain += static_cast<char>(byte);
    i += 2;
  }
  return plain;
}

}  // namespace crossjack::http
