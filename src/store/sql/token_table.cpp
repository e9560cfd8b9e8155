#include "store/sql/token_table.h"

namespace crossjack::sql {
namespace {

std::vector<Token> tokens_where(Connection& database, std::string_view condition,
                                const std::vector<Value>& values) {
  std::vector<Token> tokens;
  database.query(
      fmt::format("SELECT digest, kind, user_name, uid, made_at, expires_at FROM tokens WHERE {}", condition),
      values, [&](const Row& row) {
        tokens.push_back({std::string(row.bytes(0)),
                          static_cast<TokenKind>(row.integer(1)),
                          {std::string(row.bytes(2))},
                          row.number(4),
                          row.number(5)});
        if (row.figure(3)) tokens.back().owner.uid = static_cast<std::uint32_t>(row.integer(3));
      });
  return tokens;
}

std::optional<Token> token_with(Connection& database, const std::string& digest) {
  std::vector<Token> found = tokens_where(database, "digest = ?", {digest});
  return found.empty() ? std::nullopt : std::optional(std::move(found.front()));
}

Value stored_kind(TokenKind kind) { return static_cast<std::int64_t>(kind); }

}  // namespace

bool TokenTable::put(const Token& token) {
  constexpr std::int64_t most_of_an_owner = 50;
  const Owner& owner = token.owner;
  bool is_new = false;
  const auto insert = [&](Connection& to) {
    is_new = !token_with(to, token.digest);
    if (!is_new) return;
    to.query(
        "INSERT INTO tokens (digest, kind, user_name, uid, made_at, expires_at) VALUES (?, ?, ?, ?, ?, ?)",
        {token.digest, stored_kind(token.kind), owner.name, nullable(owner.uid), token.made_at,
         token.expires_at});
    if (token.kind == TokenKind::by_admin || token.kind == TokenKind::spent) return;
    to.query(
        "DELETE FROM tokens WHERE digest IN (SELECT digest FROM tokens WHERE user_name = ? AND kind = ? "
        "AND coalesce(uid, -1) = ? ORDER BY made_at DESC LIMIT ?4 OFFSET ?4)",
        {owner.name, stored_kind(token.kind), owner.uid ? std::int64_t{*owner.uid} : -1, most_of_an_owner});
  };
  const bool is_brief = token.kind == TokenKind::link || token.kind == TokenKind::session;
  database_.write(insert, is_brief ? Transaction::write : Transaction::durable_write);
  return is_new;
}

std::optional<Token> TokenTable::find(const std::string& digest) {
  return token_with(*database_.borrow(), digest);
}

std::optional<Token> TokenTable::take(const std::string& digest) {
  // Anyone can send a made-up token, which must not make agents wait for a write.
  if (!find(digest)) return std::nullopt;
  std::optional<Token> taken;
  const auto remove = [&](Connection& to) {
    taken = token_with(to, digest);
    to.query("DELETE FROM tokens WHERE digest = ?", {digest});
  };
  database_.write(remove, Transaction::durable_write);
  return taken;
}

std::vector<Token> TokenTable::all(Timestamp now) {
  return tokens_where(*database_.borrow(), "kind != ? AND expires_at >= ? ORDER BY user_name, made_at",
                      {stored_kind(TokenKind::spent), now});
}

std::size_t TokenTable::remove_of(const Owner& owner, Timestamp now) {
  const Value uid = owner.uid ? std::int64_t{*owner.uid} : -1;
  std::size_t removed = 0;
  const auto remove = [&](Connection& to) {
    removed =
        tokens_where(to, "(user_name = ? OR uid = ?) AND expires_at >= ?", {owner.name, uid, now}).size();
    to.query("DELETE FROM tokens WHERE user_name = ? OR uid = ?", {owner.name, uid});
  };
  database_.write(remove, Transaction::durable_write);
  return removed;
}

void TokenTable::set_uid(const std::string& digest, std::uint32_t uid) {
  database_.write([&](Connection& to) {
    to.query("UPDATE tokens SET uid = ? WHERE digest = ?", {std::int64_t{uid}, digest});
  });
}

void TokenTable::remove_expired(Timestamp now) {
  if (database_.borrow()->integer("SELECT count(*) FROM tokens WHERE expires_at < ?", {now}) == 0) return;
  database_.write([&](Connection& to) { to.query("DELETE FROM tokens WHERE expires_at < ?", {now}); });
}

}  // namespace crossjack::sql
