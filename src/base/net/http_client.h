#pragma once

#include <memory>

#include "base/net/http.h"
#include "base/units.h"

namespace crossjack::http {

// Talks to one server over a connection that it keeps open. It follows no redirect and uses no proxy.
class Client {
 public:
  struct Options {
    std::string ca_file;  // Empty for the system's authorities.
    Seconds connect_timeout = 5;
    Seconds timeout = 30;
    std::size_t max_response_bytes = 256 << 20;
  };

  Client(Url url, Options options);
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  ~Client();

  // Throws an Error that says why there is no response.
  Response send(Request request);

  // From any thread: fails the call in progress, and all later ones.
  void cancel();

 private:
  class Connection;
  std::unique_ptr<Connection> connection_;
};

}  // namespace crossjack::http
