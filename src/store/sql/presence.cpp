#include "store/sql/presence.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/os/clock.h"
#include "base/os/files.h"
#include "store/sql/checksum.h"
#include "store/sql/cursors.h"
#include "store/sql/schema.h"

namespace crossjack::sql {
namespace {

constexpr std::string_view lost_cursor = "store lost";
constexpr std::string_view in_use_cursor = "store in use";

bool file_exists(const std::string& path) { return ::access(path.c_str(), F_OK) == 0; }

void add_cursor(Connection& database, std::string_view name) {
  database.query("INSERT INTO cursors VALUES (?, ?) ON CONFLICT (name) DO NOTHING", {name, wall_time()});
}

// Each server leaves cursors, and each import runs.
bool is_unused(Connection& database) {
  return database.integer("SELECT 1 FROM cursors LIMIT 1") == 0 &&
         database.integer("SELECT 1 FROM runs LIMIT 1") == 0;
}

}  // namespace

std::string Presence::record_file(const Connection& database) const {
  if (place_.url.empty()) return place_.directory + "/had-sqlite";
  return fmt::format("{}/had-postgresql-{:08x}", place_.directory, checksum_of({database.name()}));
}

// A file of 0 bytes is also what another process, or a start that was killed, leaves of a new store.
void Presence::before_connecting() const {
  if (place_.url.empty() && !file_exists(place_.file()) && errno == ENOENT && !file_exists(draft_mark()))
    open_file(draft_mark(), O_WRONLY | O_CREAT);
}

void Presence::note_new_tables(Connection& database) const {
  if (file_exists(record_file(database)) || (place_.url.empty() && !file_exists(draft_mark())))
    add_cursor(database, lost_cursor);
}

void Presence::note_opened(Connection& database) {
  if (struct stat now{}; place_.url.empty() && ::stat(place_.file().c_str(), &now) == 0) {
    file_ = {now.st_dev, now.st_ino};
    ::unlink(draft_mark().c_str());
  }
  // In this order, since another process may be filling the store.
  const bool had_something = file_exists(record_file(database));
  if (!is_unused(database)) return remember(database);
  if (had_something)
    database.transaction(Transaction::durable_write, [&] { add_cursor(database, lost_cursor); });
}

// It may fail: with PostgreSQL, only a server needs a data directory.
void Presence::remember(const Connection& database) {
  if (is_remembered_) return;
  const Fd record(::open(record_file(database).c_str(), O_RDONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0644));
  is_remembered_ = static_cast<bool>(record);
}

std::optional<std::string> Presence::file_problem() {
  if (!file_) return std::nullopt;
  struct stat now {};
  const bool is_gone = ::stat(place_.file().c_str(), &now) != 0;
  if (is_gone && errno != ENOENT) return std::nullopt;
  const bool is_another = !is_gone && file_ != std::pair(now.st_dev, now.st_ino);
  // Whatever is written there next, the pages that SQLite has cached and logged do not fit it.
  if (!is_gone && !is_another && now.st_size == 0) was_cut_ = true;
  if (!is_gone && !is_another && !was_cut_) return std::nullopt;
  return fmt::format(
      "the store has vanished: {} was {} while in use, so nothing more is stored; stop the server, move crossjack.db* away, and run `crossjack-server restore BACKUP`",
      place_.file(),
      is_gone      ? "deleted or moved"
      : is_another ? "replaced"
                   : "cut to 0 bytes");
}

bool Presence::lacks_mark(Connection& database) { return !read_cursor(database, in_use_cursor); }

void Presence::mark(Connection& database) {
  if (was_marked_ && lacks_mark(database)) add_cursor(database, lost_cursor);
  add_cursor(database, in_use_cursor);
}

std::optional<std::string> loss_in(Connection& database) {
  if (schema_of(database) == 0)
    return fmt::format(
        "the store has vanished: {} has been emptied; stop all servers, and run `crossjack-server restore BACKUP` on an empty database",
        database.name());
  if (!read_cursor(database, lost_cursor)) return std::nullopt;
  return fmt::format(
      "the store has vanished: {} was found deleted or emptied, and has only what was stored since; stop the server, {}, and run `crossjack-server restore BACKUP`. To go on without the earlier jobs, run `crossjack-server repair`",
      database.name(), database.pick("move crossjack.db* away", "make the database anew"));
}

void accept_loss(Connection& database) {
  database.query("DELETE FROM cursors WHERE name = ?", {lost_cursor});
}

}  // namespace crossjack::sql
