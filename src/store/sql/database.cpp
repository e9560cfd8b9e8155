#include "store/sql/database.h"

#include <unistd.h>

#include "base/error.h"
#include "base/os/clock.h"
#include "base/os/files.h"
#include "store/sql/postgres.h"
#include "store/sql/schema.h"
#include "store/sql/sqlite.h"

namespace crossjack::sql {
namespace {

// Another process may have upgraded the database since this one began.
void write_checked(Connection& connection, Transaction kind, const Database::Work& work) {
  connection.transaction(kind, [&] {
    checked_schema(connection);
    work(connection);
  });
}

}  // namespace

Database::Database(StorePlace place, StoreUse use) : place_(std::move(place)) {
  if (!is_shared()) make_private_directory(place_.directory);
  presence_.before_connecting();
  writer_ = connect();
  const std::int64_t schema = schema_of(*writer_);
  if (is_shared() && schema == 0 && ::access(place_.file().c_str(), F_OK) == 0)
    throw Error("{} is empty, but {} is there; run `crossjack-server migrate` first, or move that file away",
                writer_->name(), place_.file());
  if (schema < current_schema) {
    const auto own = connect_without_timeouts();
    own->transaction(Transaction::durable_write, [&] {
      const bool is_new = schema_of(*own) == 0;
      if (is_new && has_version_table(*own)) throw Error("{}", loss_in(*own).value_or(""));
      try {
        migrate(*own);
      } catch (const Corruption& error) {
        throw Corruption(
            "cannot upgrade the store, which is unchanged and still opens with the release that wrote it: {}",
            error.what());
      }
      if (is_new) presence_.note_new_tables(*own);
    });
  }
  try {
    presence_.note_opened(*writer_);
    damage_->set_loss(loss_in(*writer_).value_or(""));
  } catch (const Corruption&) {  // NOLINT(bugprone-empty-catch): it is noted, and the other tables may serve.
  }
  if (is_shared()) return;
  // The log grows while a backup reads, and is cut back afterwards.
  writer_->run_script("PRAGMA journal_mode = WAL; PRAGMA journal_size_limit = 536870912");
  // With room for the indexes' busy pages, each is written once in many thousand runs.
  if (use == StoreUse::importing)
    writer_->run_script("PRAGMA cache_size = -65536; PRAGMA wal_autocheckpoint = 30000");
}

// After a slow failure, calls fail at once for as long again, so that waiting callers do not each time out.
std::unique_ptr<Connection> Database::connect() {
  const Seconds began = uptime();
  if (const std::scoped_lock lock(mutex_); began < retry_at_) throw StoreFailure("{}", problem_);
  require_file();
  try {
    auto connection = is_shared() ? connect_postgres(place_.url) : connect_sqlite(place_.file());
    connection->share(damage_);
    return connection;
  } catch (const Error& error) {
    const Seconds took = uptime() - began;
    const std::scoped_lock lock(mutex_);
    problem_ = error.what();
    retry_at_ = took > 1 ? uptime() + std::min(took, 5.0) : 0;
    throw;
  }
}

std::unique_ptr<Connection> Database::connect_without_timeouts() {
  auto connection = connect();
  connection->disable_timeouts();
  return connection;
}

void Database::require_file() {
  const auto problem = presence_.file_problem();
  if (!problem) return;
  damage_->set_loss(*problem);
  throw StoreFailure("{}", *problem);
}

void Database::check_presence() {
  if (const auto problem = presence_.file_problem()) return damage_->set_loss(*problem);
  const Loan reader = borrow();
  if (schema_of(*reader) != 0) {
    if (Presence::lacks_mark(*reader))
      write([&](Connection& to) { presence_.mark(to); }, Transaction::durable_write);
    presence_.note_marked();
    presence_.remember(*reader);
  }
  damage_->set_loss(loss_in(*reader).value_or(""));
}

void Database::note_filled() { presence_.remember(*borrow()); }

Loan Database::borrow() {
  std::unique_ptr<Connection> connection;
  {
    const std::scoped_lock lock(mutex_);
    while (!connection && !idle_.empty()) {
      if (idle_.back()->is_sound()) connection = std::move(idle_.back());
      idle_.pop_back();
    }
  }
  if (!connection) connection = connect();
  return {connection.release(), [this](Connection* lent) {
            std::unique_ptr<Connection> returned(lent);
            const bool is_sound = returned->is_sound();
            const std::scoped_lock lock(mutex_);
            // If the database hangs, each idle connection would take as long to fail as this one.
            if (!is_sound) return idle_.clear();
            idle_.push_back(std::move(returned));
          }};
}

void Database::write(const Work& work, Transaction kind) {
  const std::unique_lock lock(writer_mutex_, std::chrono::seconds(20));
  if (!lock) throw StoreFailure("the store has been busy with another write for 20 s");
  require_file();
  if (!writer_->is_sound()) writer_ = connect();
  write_checked(*writer_, kind, work);
}

void Database::write_without_timeouts(const Work& work) {
  if (!is_shared()) return write(work);
  write_checked(*connect_without_timeouts(), Transaction::write, work);
}

std::unique_ptr<Lock> Database::take_lock(LockName name, bool wait) {
  Loan connection = borrow();
  checked_schema(*connection);  // A server that can no longer write must leave the locks to others.
  if (!connection->lock(name, wait)) return nullptr;
  return std::make_unique<Lock>(std::move(connection), name);
}

}  // namespace crossjack::sql
