#pragma once

#include <functional>
#include <memory>

#include "base/net/http.h"
#include "base/units.h"

namespace crossjack::http {

// Serves from construction to destruction. One thread holds all connections, so idle agents cost little;
// handlers run on others, and those of POST never wait behind those of other methods. Connections,
// memory and threads are shared out by address, so that no one client can keep the others out.
class Server {
 public:
  struct Options {
    Endpoint listen;
    std::string
        certificate_file;  // With these it speaks https too, on the same port, and follows their renewal.
    std::string key_file;
    // A certificate with its key. Clients that know its pin get it, and so do all if there is no other.
    std::string pinned_certificate_file;
    std::size_t max_body_bytes = 1 << 20;
    std::size_t most_connections = 50'000;       // To let another in, one that is not being served is closed.
    std::size_t readers = 6;                     // Threads for handlers.
    std::size_t writers = 12;                    // They mostly wait for the disk.
    std::size_t max_buffered_bytes = 128 << 20;  // Of all bodies together, and again of all replies.
    Seconds request_timeout = 30;  // For a request to begin, to arrive whole, and for its reply to be read.
    Seconds idle_timeout = 15 * minute;
  };

  // It is called from several threads, and must not throw.
  using Handler = std::function<Response(const Request&)>;

  Server(const Options& options, Handler handler);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server();

  [[nodiscard]] std::uint16_t port() const;

 private:
  class Listener;
  std::unique_ptr<Listener> listener_;
};

}  // namespace crossjack::http
