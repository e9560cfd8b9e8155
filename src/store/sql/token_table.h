#pragma once

#include "store/sql/database.h"
#include "store/sql/owner.h"

namespace crossjack {

// These numbers are stored.
enum class TokenKind {
  link = 1,      // Good for one sign-in to the portal.
  session = 2,   // A browser's cookie.
  by_admin = 3,  // From `crossjack-server token`.
  login = 4,     // From `crossjack login`.
  spent = 5,     // Stands for nobody. It marks a credential of another system that has been used.
};

// What stands for a person. Only the digest of its secret is stored.
struct Token {
  std::string digest;
  TokenKind kind = TokenKind::link;
  Owner owner;
  Timestamp made_at = 0;
  Timestamp expires_at = 0;
};

}  // namespace crossjack

namespace crossjack::sql {

class TokenTable {
 public:
  explicit TokenTable(Database& database) : database_(database) {}

  // False if the digest is there already. Of the kinds that users make for themselves, an owner keeps only
  // the newest few dozen.
  bool put(const Token& token);
  std::optional<Token> find(const std::string& digest);
  // Removes the token. If several callers ask at once, only one gets it.
  std::optional<Token> take(const std::string& digest);

  // Those that stand for someone and have not expired, by owner and age.
  std::vector<Token> all(Timestamp now);
  // Removes the tokens that have this name or this uid, and returns how many had not expired.
  std::size_t remove_of(const Owner& owner, Timestamp now);
  void set_uid(const std::string& digest, std::uint32_t uid);
  void remove_expired(Timestamp now);

 private:
  Database& database_;
};

}  // namespace crossjack::sql
