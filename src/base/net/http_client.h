#pragma once

#include "base/net/client_socket.h"
#include "base/net/http.h"
#include "base/units.h"

namespace crossjack::http {

// Talks to one server over a connection that it keeps open. It follows no redirect and uses no proxy.
class Client {
 public:
  struct Options {
    std::string ca_file;  // These three are as in Trust.
    std::vector<std::string> pins;
    bool allows_plain = false;
    Seconds connect_timeout = 5;
    Seconds timeout = 30;
    std::size_t max_response_bytes = 256 << 20;
  };

  Client(Url url, Options options);

  // Throws an UntrustedServer, or another Error that says why there is no response.
  Response send(Request request);

  // From any thread: fails the call in progress, and all later ones.
  void cancel() { socket_.cancel(); }

 private:
  Url url_;
  Options options_;
  ClientSocket socket_;
};

}  // namespace crossjack::http
