#pragma once

#include "store/sql/database.h"

namespace crossjack {

// A sign-in link or a browser session. Only the hash of its secret is stored.
struct SessionToken {
  std::string digest;
  Owner owner;
  Timestamp expires_at = 0;
};

}  // namespace crossjack

namespace crossjack::sql {

class SessionTable {
 public:
  explicit SessionTable(Database& database) : database_(database) {}

  // Also drops expired tokens, and all but an owner's newest few dozen.
  void put(const SessionToken& token, Timestamp now);
  std::optional<SessionToken> find(const std::string& digest);
  // Removes the token. If several callers ask at once, only one gets it.
  std::optional<SessionToken> take(const std::string& digest);

 private:
  Database& database_;
};

}  // namespace crossjack::sql
