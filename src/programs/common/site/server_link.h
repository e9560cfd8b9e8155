#pragma once

#include <optional>
#include <string>

#include "base/config/settings.h"
#include "base/error.h"
#include "base/net/http_client.h"

namespace crossjack {

// The server cannot be reached, or has failed, as opposed to a refusal.
class ServerUnusable : public Error {
 public:
  using Error::Error;
};

// The server knows who is asking, and does not let them see this.
class Forbidden : public Error {
 public:
  using Error::Error;
};

// Asks the server, as the user who runs this.
class ServerLink {
 public:
  // Throws an Error if the section `client` names a server but is faulty.
  explicit ServerLink(const Settings& settings);

  [[nodiscard]] bool is_set() const { return url_.has_value(); }

  // The answer's body. A refusal throws an Error.
  std::string ask(const std::string& target, const char* method = "GET");
  // The same, but if the server is of no use, it logs why and gives nothing, now and from now on.
  std::optional<std::string> get(const std::string& target);

 private:
  std::optional<http::Url> url_;
  std::optional<http::Client> client_;
  std::string token_;  // Empty for MUNGE.
  std::optional<std::uint32_t> server_uid_;
  std::string_view fallback_;  // Whom the command asks without a server.
};

}  // namespace crossjack
