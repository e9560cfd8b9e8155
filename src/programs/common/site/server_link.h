#pragma once

#include <optional>
#include <string>

#include "base/config/settings.h"
#include "base/error.h"
#include "base/net/http_client.h"
#include "programs/common/site/host_credentials.h"

namespace crossjack {

// The server cannot be reached, or has failed, as opposed to a refusal.
class ServerUnusable : public Error {
 public:
  using Error::Error;
};

class ServerUnreachable : public ServerUnusable {
 public:
  using ServerUnusable::ServerUnusable;
};

// The server knows who is asking, and does not let them see this.
class Forbidden : public Error {
 public:
  using Error::Error;
};

// Where `crossjack login` keeps this user's token for the server. Empty if they have no home directory.
std::string saved_token_path(const http::Url& server);

// Asks the server, as the user who runs this.
class ServerLink {
 public:
  // Throws an Error if the section `client` names a server but is faulty.
  explicit ServerLink(const Settings& settings, Seconds timeout = 30);

  [[nodiscard]] bool is_set() const { return url_.has_value(); }

  // As it is, with no credential added. Throws a ServerUnusable.
  http::Response send(http::Request request);
  // The answer's body. A refusal throws an Error.
  std::string ask(const std::string& target, const char* method = "GET");
  // The same, but if the server is of no use, it logs why and gives nothing, now and from now on.
  std::optional<std::string> get(const std::string& target);

 private:
  http::Response send_as_user(const std::string& target, const char* method);

  std::optional<http::Url> url_;
  std::optional<http::Client> client_;
  std::string token_;            // If empty, this host vouches for the user.
  bool token_is_saved_ = false;  // By `crossjack login`.
  HostCredentials credentials_;
  std::string_view fallback_;  // Whom the command asks without a server.
};

}  // namespace crossjack
