#include "store/sql/session_tokens.h"

namespace crossjack::sql {

void put_session_token(Connection& database, const SessionToken& session_token, Timestamp now) {
  constexpr std::int64_t most_of_an_owner = 50;
  database.query("INSERT INTO passes (digest, user_name, uid, expires_at) VALUES (?, ?, ?, ?)",
                 {session_token.digest, session_token.owner.name, nullable(session_token.owner.uid),
                  session_token.expires_at});
  database.query(
      "DELETE FROM passes WHERE expires_at < ? OR rowid IN (SELECT rowid FROM passes "
      "WHERE user_name = ? AND coalesce(uid, -1) = ? ORDER BY rowid DESC LIMIT ?4 OFFSET ?4)",
      {now, session_token.owner.name, session_token.owner.uid ? std::int64_t{*session_token.owner.uid} : -1,
       most_of_an_owner});
}

std::optional<SessionToken> session_token_with(Connection& database, const std::string& digest) {
  std::optional<SessionToken> found;
  database.query("SELECT user_name, uid, expires_at FROM passes WHERE digest = ?", {digest},
                 [&](const Row& row) {
                   found = {digest, {std::string(row.bytes(0))}, row.number(2)};
                   if (row.figure(1)) found->owner.uid = static_cast<std::uint32_t>(row.integer(1));
                 });
  return found;
}

std::optional<SessionToken> take_session_token(Connection& database, const std::string& digest) {
  auto taken = session_token_with(database, digest);
  database.query("DELETE FROM passes WHERE digest = ?", {digest});
  return taken;
}

}  // namespace crossjack::sql
