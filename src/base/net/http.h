#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace crossjack::http {

using Headers = std::map<std::string, std::string, std::less<>>;  // Names in lower case.

struct Request {
  std::string method = "GET";
  std::string target;  // Path and query, as sent.
  Headers headers;
  std::string body;
  std::string peer;   // The address that it came from.
  double waited = 0;  // Seconds, for a thread of the server.
  bool is_tls = false;
  bool is_private = false;  // It came by TLS or from loopback.
};

struct Response {
  unsigned status = 200;
  Headers headers;
  std::string body;
};

// Empty when it is absent.
std::string_view header(const Headers& headers, std::string_view name);

struct Endpoint {
  std::string host;
  std::uint16_t port = 0;
};

// "host:port" or "[::1]:port". Throws a UsageError.
Endpoint parse_endpoint(std::string_view text);

struct Url {
  bool tls = false;
  Endpoint endpoint;
  std::string authority;
  std::string prefix;  // A path that a proxy puts in front of ours.

  [[nodiscard]] std::string text() const { return (tls ? "https://" : "http://") + authority + prefix; }
};

// "[http[s]://]host[:port][/prefix]". Without a scheme it is https, except on loopback. Throws a UsageError.
Url parse_url(std::string_view text);

std::string percent_encode(std::string_view text);
// Undoes %XX. Throws a UsageError.
std::string percent_decode(std::string_view text);

}  // namespace crossjack::http
