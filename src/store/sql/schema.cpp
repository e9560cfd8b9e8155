#include "store/sql/schema.h"

#include "base/error.h"

namespace crossjack::sql {

std::int64_t checked_schema(Connection& database) {
  const std::int64_t schema =
      database.integer(database.pick("PRAGMA user_version", "SELECT version FROM crossjack_schema"));
  if (schema > current_schema || schema < 0)
    throw Error(
        "{} has schema {}, which a later release wrote; this one knows schema {}. Upgrade crossjack-server",
        database.name(), schema, current_schema);
  return schema;
}

bool has_version_table(Connection& database) {
  return database.engine() == Engine::postgres &&
         database.integer(
             "SELECT 1 FROM pg_class WHERE relname = 'crossjack_schema' AND pg_table_is_visible(oid)") != 0;
}

std::int64_t schema_of(Connection& database) {
  return database.engine() == Engine::sqlite || has_version_table(database) ? checked_schema(database) : 0;
}

void migrate(Connection& database, std::int64_t wanted) {
  const std::int64_t found = schema_of(database);
  const auto migrations = database.engine() == Engine::sqlite ? sqlite_migrations() : postgres_migrations();
  std::int64_t made = current_schema - std::ssize(migrations);
  for (const char* migration : migrations) {
    if (++made <= found || made > wanted) continue;
    database.run_script(
        fmt::format("{} {} = {}", migration,
                    database.pick("PRAGMA user_version", "UPDATE crossjack_schema SET version"), made));
    if (made == 7) move_facts_to_schema_7(database);
  }
}

}  // namespace crossjack::sql
