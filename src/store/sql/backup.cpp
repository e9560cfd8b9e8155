#include "store/sql/backup.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/error.h"
#include "base/os/files.h"
#include "base/text.h"
#include "store/sql/backup_file.h"
#include "store/sql/facts.h"
#include "store/sql/integrity.h"
#include "store/sql/job_rows.h"
#include "store/sql/postgres.h"
#include "store/sql/presence.h"
#include "store/sql/run_table.h"
#include "store/sql/schema.h"
#include "store/sql/sqlite.h"
#include "store/sql/usage_table.h"

namespace crossjack::sql {
namespace {

struct Table {
  std::string name;
  std::vector<std::string> columns;
  std::vector<bool> is_blob;  // Only SQLite tells those from text.
};

// The tables that a backup has. Destinations come last, or each run would be queued for export anew.
std::vector<Table> tables_of(Connection& database) {
  std::vector<Table> tables;
  database.query(
      database.pick(
          "SELECT t.name, c.name, c.type = 'BLOB' FROM sqlite_master AS t, pragma_table_info(t.name) AS c "
          "WHERE t.type = 'table' ORDER BY t.name = 'destinations', t.name, c.cid",
          "SELECT relname, attname, 0 FROM pg_class JOIN pg_attribute ON attrelid = pg_class.oid "
          "WHERE relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = current_schema()) "
          "AND relkind = 'r' AND relpersistence = 'p' AND relname != 'crossjack_schema' "
          "AND attnum > 0 AND NOT attisdropped ORDER BY relname = 'destinations', relname, attnum"),
      {}, [&](const Row& row) {
        if (tables.empty() || tables.back().name != row.bytes(0))
          tables.push_back({std::string(row.bytes(0))});
        tables.back().columns.emplace_back(row.bytes(1));
        tables.back().is_blob.push_back(row.integer(2) != 0);
      });
  return tables;
}

// Job rows were checked before copying began, since their checksums also cover the table of origins.
bool is_fit_to_copy(Connection& from, const Table& table, const Row& row) {
  if (table.name == "runs") return read_run(from, row).has_value();
  if (table.name == "usages") return is_sound_usage(from, row);
  if (table.name == "facts") return read_facts(from, row).has_value();
  return table.name != "listings" || !from.damage().has(DamagedRow::Kind::job_row, {row.integer(0)});
}

std::size_t copy_table(Connection& from, Connection& to, const Table& table) {
  const std::string columns = join(table.columns, ", ");
  BulkInsert insert(to, fmt::format("INSERT INTO {} ({})", table.name, columns));
  std::size_t rows = 0;
  std::vector<Value> values(table.columns.size());
  from.query(fmt::format("SELECT {} FROM {}", columns, table.name), {}, [&](const Row& row) {
    if (!is_fit_to_copy(from, table, row)) return;
    for (int i = 0; i < std::ssize(values); ++i)
      values[i] = table.is_blob[i] ? Blob{row.bytes(i)} : row.value(i);
    insert.add(values);
    ++rows;
  });
  insert.finish();
  return rows;
}

// Rows that bring their own numbers do not move PostgreSQL's counters.
constexpr const char* after_copying_to_postgres = R"(
DO $$ DECLARE counted record; BEGIN
  FOR counted IN SELECT table_name AS t, column_name AS c FROM information_schema.columns
                 WHERE table_schema = current_schema() AND is_identity = 'YES' LOOP
    EXECUTE format('SELECT setval(pg_get_serial_sequence(%L, %L), max(%I)) FROM %I',
                   counted.t, counted.c, counted.c, counted.t);
  END LOOP;
END $$;
ANALYZE)";

std::int64_t schema_to_copy(Connection& from) {
  const std::int64_t schema = schema_of(from);
  if (schema == 0) throw Error("{} has none of Crossjack's tables", from.name());
  return schema;
}

enum class Purpose { backup, store };

// The copy gets the source's schema. It is all one transaction on either side.
Copied copy_all(Connection& from, Connection& to, Purpose purpose) {
  Copied copied;
  from.disable_timeouts();
  to.disable_timeouts();
  const auto copy = [&] {
    const std::int64_t schema = schema_to_copy(from);
    if (to.engine() == Engine::postgres && schema < first_postgres_schema)
      throw Error("{} is too old for PostgreSQL; restore it to SQLite first, and migrate that", from.name());
    if (schema_of(to) != 0 || !tables_of(to).empty())
      throw Error("{} is not empty; make a new one, and start no server on it before this", to.name());
    migrate(to, schema);
    if (schema >= first_released_schema) {
      check_job_rows(from);
      check_for_missing_runs(from);
    }
    for (const Table& table : tables_of(to))
      if (const std::size_t rows = copy_table(from, to, table); table.name == "runs") copied.runs = rows;
    if (to.engine() == Engine::postgres) to.run_script(after_copying_to_postgres);
    const std::vector<DamagedRow> damaged = from.damage().rows();
    if (purpose == Purpose::store || !damaged.empty()) migrate(to);
    if (!damaged.empty()) drop_damaged_rows(to, damaged);
    std::ranges::transform(damaged, std::back_inserter(copied.left_out), &DamagedRow::title);
    copied.loss = loss_in(from);
    if (purpose == Purpose::backup) mark_as_backup(to);
  };
  if (to.engine() == Engine::sqlite) to.run_script("PRAGMA cache_size = -65536");
  from.transaction(Transaction::snapshot, [&] { to.transaction(Transaction::durable_write, copy); });
  return copied;
}

// The file gets its name only when it is whole.
Copied copy_to_new_file(Connection& from, const std::string& file, Purpose purpose) {
  namespace fs = std::filesystem;
  const std::string draft = fmt::format("{}.{}.part", file, ::getpid());
  open_file(draft, O_WRONLY | O_CREAT | O_EXCL);
  try {
    Copied copied = copy_all(from, *connect_sqlite(draft), purpose);
    if (purpose == Purpose::backup) append_digest(draft);
    fs::rename(draft, file);
    sync_path(fs::absolute(file).parent_path());
    return copied;
  } catch (...) {
    ::unlink(draft.c_str());
    ::unlink((draft + "-journal").c_str());
    throw;
  }
}

std::set<std::string> column_names(Connection& database) {
  std::set<std::string> names;
  for (const Table& table : tables_of(database)) names.insert(table.name + " " + join(table.columns, " "));
  return names;
}

// As far as a backup without a digest can be checked.
void check_contents(Connection& backup) {
  try {
    const std::int64_t schema = schema_to_copy(backup);
    backup.check_structure();
    const auto model = scratch_sqlite();
    migrate(*model, schema);
    if (!std::ranges::includes(column_names(backup), column_names(*model)))
      throw Error("{} has been altered: it lacks some of Crossjack's tables; take another backup",
                  backup.name());
    if (schema >= first_released_schema) check_rows(backup);
  } catch (const Corruption& error) {
    std::string_view message = error.what();
    throw Error("{}; take another backup", take_until(message, ';'));
  }
  if (const auto damaged = backup.damage().rows(); !damaged.empty())
    throw Error(
        "{} is damaged in {}{}; take another backup. To save all else of this one, copy it to DIR/crossjack.db, run `crossjack-server backup --data DIR NEW`, and restore NEW",
        backup.name(), damaged.front().title(),
        damaged.size() > 1 ? fmt::format(" and {} more rows", format_count(damaged.size() - 1)) : "");
}

bool is_there(const std::string& path) {
  return ::faccessat(AT_FDCWD, path.c_str(), F_OK, AT_SYMLINK_NOFOLLOW) == 0;
}

}  // namespace
}  // namespace crossjack::sql

namespace crossjack {

Copied back_up(const StorePlace& from, const std::string& file) {
  if (sql::is_there(file)) throw Error("{} is there already; name a new file", file);
  const auto source = from.url.empty() ? sql::read_sqlite(from.file()) : sql::connect_postgres(from.url);
  return sql::copy_to_new_file(*source, file, sql::Purpose::backup);
}

Copied migrate_store(const StorePlace& from, const StorePlace& to) {
  return sql::copy_all(*sql::read_sqlite(from.file()), *sql::connect_postgres(to.url), sql::Purpose::store);
}

Copied restore(const std::string& file, const StorePlace& to) {
  const bool has_digest = sql::verify_backup_file(file);
  const auto source = sql::read_sqlite(file);
  if (!has_digest) sql::check_contents(*source);
  sql::schema_to_copy(*source);
  if (!to.url.empty()) return sql::copy_all(*source, *sql::connect_postgres(to.url), sql::Purpose::store);
  // SQLite would apply a log that another database has left behind.
  for (const std::string& path : {to.file(), to.file() + "-wal"})
    if (sql::is_there(path))
      throw Error("{} is not empty: it has {}; move that away, or name another directory", to.directory,
                  path);
  make_private_directory(to.directory);
  const Fd lock = lock_directory(to.directory);
  return sql::copy_to_new_file(*source, to.file(), sql::Purpose::store);
}

}  // namespace crossjack
