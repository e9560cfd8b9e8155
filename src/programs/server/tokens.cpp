#include "programs/server/tokens.h"

#include "base/codec/sha256.h"
#include "base/error.h"
#include "base/os/host.h"
#include "base/user_name.h"

namespace crossjack {
namespace {

std::string digest_of(std::string_view text) { return to_hex(Sha256().add(text).finish()); }

// After a dot, a token may carry the server's pin for its holder.
std::string digest_of_secret(std::string_view secret) {
  return digest_of(secret.substr(0, secret.find('.')));
}

std::optional<Token> if_still_good(std::optional<Token> token, Timestamp now) {
  if (!token || token->kind == TokenKind::spent || token->expires_at < now || has_lost_account(*token))
    return std::nullopt;
  if (!token->owner.uid) token->owner.uid = user_id(token->owner.name);
  return token;
}

}  // namespace

Owner owner_named(std::string_view name) {
  if (!is_user_name(name)) throw Error("'{}' is not a user's name", name.substr(0, 64));
  return {std::string(name), user_id(std::string(name))};
}

bool has_lost_account(const Token& token) {
  return token.owner.uid && !token.owner.name.empty() && user_id(token.owner.name) != token.owner.uid;
}

std::string Tokens::issue(TokenKind kind, const Owner& owner, Timestamp now, Seconds lasts) {
  // The prefix lets a scanner find a token that was saved where it should not be.
  const bool is_for_a_file = kind == TokenKind::by_admin || kind == TokenKind::login;
  std::string secret = (is_for_a_file ? "crossjack_" : "") + random_hex(16);
  table_.put({digest_of(secret), kind, owner, now, now + lasts});
  return secret;
}

std::optional<Token> Tokens::find(std::string_view secret, Timestamp now) {
  return if_still_good(table_.find(digest_of_secret(secret)), now);
}

std::optional<Token> Tokens::take(std::string_view secret, Timestamp now) {
  return if_still_good(table_.take(digest_of_secret(secret)), now);
}

void Tokens::revoke(std::string_view secret) { table_.take(digest_of_secret(secret)); }

// The prefix keeps these digests apart from all that `revoke` can remove.
bool Tokens::is_first_use(std::string_view text, Timestamp until, Timestamp now) {
  return table_.put({"spent " + digest_of(text), TokenKind::spent, {}, now, until});
}

void Tokens::sweep(Timestamp now) {
  // While the directory service is down, its accounts look as if they had been removed.
  constexpr Seconds longest_outage = day;
  table_.remove_expired(now);
  std::map<std::string, Timestamp> still_missing;
  for (const Token& token : table_.all(now)) {
    const std::string& name = token.owner.name;
    if (!token.owner.uid) {
      if (const auto uid = user_id(name)) table_.set_uid(token.digest, *uid);
    } else if (has_lost_account(token)) {
      const Timestamp since = missing_since_.contains(name) ? missing_since_.at(name) : now;
      still_missing[name] = since;
      if (now - since > longest_outage) table_.take(token.digest);
    }
  }
  missing_since_ = std::move(still_missing);
}

}  // namespace crossjack
