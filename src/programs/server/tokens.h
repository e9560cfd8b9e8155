#pragma once

#include <map>
#include "store/sql/token_table.h"

namespace crossjack {

// The secrets that stand for people. Each use asks the store, so a revoked one is at once refused by every
// server. Safe to share between threads.
class Tokens {
 public:
  explicit Tokens(sql::TokenTable& table) : table_(table) {}

  // Returns the secret, which is kept nowhere.
  std::string issue(TokenKind kind, const Owner& owner, Timestamp now, Seconds lasts);
  // Nothing if the secret is unknown or expired, or its owner's account is gone.
  std::optional<Token> find(std::string_view secret, Timestamp now);
  // The same, and nobody can use the secret afterwards.
  std::optional<Token> take(std::string_view secret, Timestamp now);
  void revoke(std::string_view secret);

  // False if any server has been asked about this text before. It is remembered `until` then.
  bool is_first_use(std::string_view text, Timestamp until, Timestamp now);

  // Drops the tokens that have expired or whose account is gone for good. From one thread.
  void sweep(Timestamp now);

 private:
  sql::TokenTable& table_;
  std::map<std::string, Timestamp> missing_since_;  // By user.
};

// The user of this name, with the uid that this host knows for them. Throws an Error if it is no user's name.
Owner owner_named(std::string_view name);

// Whether the account that the token was made for is no longer there.
bool has_lost_account(const Token& token);

}  // namespace crossjack
