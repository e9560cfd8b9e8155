#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>
#include "base/error.h"
#include "base/net/http.h"
#include "base/units.h"

namespace crossjack {

// Which server a client will talk to, and how.
struct Trust {
  std::string ca_file;            // Empty for the system's authorities.
  std::vector<std::string> pins;  // A certificate that has one of these needs no authority.
  bool allows_plain = false;      // Off loopback. On loopback it is always allowed.
};

// The connection could not be made or has broken. Its text is only the cause.
class LinkFailure : public Error {
 public:
  LinkFailure(std::string_view cause, bool may_be_stale) : Error("{}", cause), may_be_stale_(may_be_stale) {}
  // The server may only have closed a connection that lay idle, which shows when it is used.
  [[nodiscard]] bool may_be_stale() const { return may_be_stale_; }

 private:
  bool may_be_stale_;
};

// The server is not one that the Trust allows, and nothing was sent to it.
class UntrustedServer : public Error {
 public:
  using Error::Error;
};

// A connection to one server, with or without TLS, whose calls wait until a deadline.
class ClientSocket {
 public:
  // `name` stands for the server in messages. Throws an Error if the authorities' file cannot be used.
  ClientSocket(std::string name, http::Endpoint server, bool tls, Trust trust);
  ClientSocket(const ClientSocket&) = delete;
  ClientSocket& operator=(const ClientSocket&) = delete;
  ~ClientSocket();

  // These throw a LinkFailure or an UntrustedServer, and the socket is then closed.
  void connect(Seconds connect_timeout, Seconds handshake_timeout);
  std::size_t read_some(std::span<char> buffer);  // Zero once the server has closed it.
  void write(std::string_view bytes);

  // For all the reading and writing from now on.
  void allow(Seconds timeout);
  void close();
  [[nodiscard]] bool is_open() const;
  // From any thread: fails the call in progress, and all later ones.
  void cancel();

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace crossjack
