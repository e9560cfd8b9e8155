#include "store/sql/session_table.h"

namespace crossjack::sql {
namespace {

std::optional<SessionToken> session_token_with(Connection& database, const std::string& digest) {
  std::optional<SessionToken> found;
  database.query("SELECT user_name, uid, expires_at FROM passes WHERE digest = ?", {digest},
                 [&](const Row& row) {
                   found = {digest, {std::string(row.bytes(0))}, row.number(2)};
                   if (row.figure(1)) found->owner.uid = static_cast<std::uint32_t>(row.integer(1));
                 });
  return found;
}

}  // namespace

void SessionTable::put(const SessionToken& token, Timestamp now) {
  constexpr std::int64_t most_of_an_owner = 50;
  const Owner& owner = token.owner;
  database_.write([&](Connection& to) {
    to.query("INSERT INTO passes (digest, user_name, uid, expires_at) VALUES (?, ?, ?, ?)",
             {token.digest, owner.name, nullable(owner.uid), token.expires_at});
    to.query(
        "DELETE FROM passes WHERE expires_at < ? OR rowid IN (SELECT rowid FROM passes "
        "WHERE user_name = ? AND coalesce(uid, -1) = ? ORDER BY rowid DESC LIMIT ?4 OFFSET ?4)",
        {now, owner.name, owner.uid ? std::int64_t{*owner.uid} : -1, most_of_an_owner});
  });
}

std::optional<SessionToken> SessionTable::find(const std::string& digest) {
  return session_token_with(*database_.borrow(), digest);
}

std::optional<SessionToken> SessionTable::take(const std::string& digest) {
  // Anyone can send a made-up token, which must not make agents wait for a write.
  if (!find(digest)) return std::nullopt;
  std::optional<SessionToken> taken;
  const auto remove = [&](Connection& to) {
    taken = session_token_with(to, digest);
    to.query("DELETE FROM passes WHERE digest = ?", {digest});
  };
  database_.write(remove, Transaction::durable_write);
  return taken;
}

}  // namespace crossjack::sql
