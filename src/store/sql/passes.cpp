#include "store/sql/passes.h"

namespace crossjack::sql {

void put_pass(Connection& database, const Pass& pass, Timestamp now) {
  constexpr std::int64_t most_of_an_owner = 50;
  database.query("INSERT INTO passes (digest, user_name, uid, expires_at) VALUES (?, ?, ?, ?)",
                 {pass.digest, pass.owner.name, nullable(pass.owner.uid), pass.expires_at});
  database.query(
      "DELETE FROM passes WHERE expires_at < ? OR rowid IN (SELECT rowid FROM passes "
      "WHERE user_name = ? AND coalesce(uid, -1) = ? ORDER BY rowid DESC LIMIT ?4 OFFSET ?4)",
      {now, pass.owner.name, pass.owner.uid ? std::int64_t{*pass.owner.uid} : -1, most_of_an_owner});
}

std::optional<Pass> pass_with(Connection& database, const std::string& digest) {
  std::optional<Pass> found;
  database.query("SELECT user_name, uid, expires_at FROM passes WHERE digest = ?", {digest},
                 [&](const Row& row) {
                   found = {digest, {std::string(row.bytes(0))}, row.number(2)};
                   if (row.figure(1)) found->owner.uid = static_cast<std::uint32_t>(row.integer(1));
                 });
  return found;
}

std::optional<Pass> take_pass(Connection& database, const std::string& digest) {
  auto taken = pass_with(database, digest);
  database.query("DELETE FROM passes WHERE digest = ?", {digest});
  return taken;
}

}  // namespace crossjack::sql
