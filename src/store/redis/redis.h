#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/config/settings.h"
#include "base/net/client_socket.h"
#include "base/units.h"

struct redisReader;

namespace crossjack {

struct RedisAddress {
  std::string host;
  int port = 6379;
  std::string user;
  std::string password;
  std::string database;
  bool tls = false;
  Trust trust;

  // "redis[s]://[user@]host[:port][/database]". Throws a UsageError.
  static RedisAddress parse(std::string_view url);
  // From the section's `redis` and the settings that go with it; nothing if it names none. Throws an Error.
  static std::optional<RedisAddress> from(const Settings& settings, const std::string& section);
  // Without the password.
  [[nodiscard]] std::string text() const;
};

// One connection, for one thread at a time. It is made when it is needed, and again after a failure.
class Redis {
 public:
  using Command = std::vector<std::string>;
  using Reply = std::vector<std::string>;  // Its texts, with any nesting flattened.

  explicit Redis(RedisAddress address);

  // Sends them together. Throws an Error that names the cause and the next step.
  std::vector<Reply> run(const std::vector<Command>& commands);
  [[nodiscard]] const RedisAddress& address() const { return address_; }

 private:
  void connect();
  Reply read_reply(redisReader& reader);
  std::vector<Reply> exchange(const std::vector<Command>& commands);

  RedisAddress address_;
  std::unique_ptr<ClientSocket> socket_;
};

}  // namespace crossjack
