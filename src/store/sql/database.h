#pragma once

#include <memory>
#include <mutex>

#include "store/sql/presence.h"
#include "store/sql/schema.h"

namespace crossjack {
enum class StoreUse { serving, importing };
}

namespace crossjack::sql {

// A connection that goes back to its Database when this is destroyed.
using Loan = std::unique_ptr<Connection, std::function<void(Connection*)>>;

// Held until it is destroyed, or until the database drops the process's connection.
class Lock {
 public:
  Lock(Loan connection, LockName name) : connection_(std::move(connection)), name_(name) {}
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;
  ~Lock() { connection_->unlock(name_); }

  // Throws an Error if the lock is lost. The leader must call this every few seconds.
  void confirm() { checked_schema(*connection_); }

 private:
  Loan connection_;
  LockName name_;
};

// The connections to one database: one for writes, and as many others as are needed at once. A broken one is
// replaced when it is next needed. Safe to share between threads.
class Database {
 public:
  using Work = std::function<void(Connection&)>;

  // Makes or migrates the tables. A database of a later release is refused untouched.
  Database(StorePlace place, StoreUse use);

  // Whether other servers may be using it.
  [[nodiscard]] bool is_shared() const { return !place_.url.empty(); }
  [[nodiscard]] Damage& damage() const { return *damage_; }

  Loan borrow();
  // A new connection, with nothing cached.
  std::unique_ptr<Connection> connect_without_timeouts();
  // What the scheduler or the agents can say again need not be durable, and is spared the wait for the disk.
  void write(const Work& work, Transaction kind = Transaction::write);
  // Durable only on PostgreSQL, which can crash while this process goes on as if the write had held.
  void write_lastingly(const Work& work) {
    write(work, is_shared() ? Transaction::durable_write : Transaction::write);
  }
  // For work on whole tables.
  void write_without_timeouts(const Work& work);

  // Null if another process holds the lock.
  std::unique_ptr<Lock> try_lock(LockName name) { return take_lock(name, false); }
  // Waits some seconds for the lock, and then throws.
  std::unique_ptr<Lock> lock(LockName name) { return take_lock(name, true); }

  // Notes as damage that the store has vanished, or that it is there.
  void check_presence();
  // From now on an empty store is a lost one.
  void note_filled();

 private:
  void require_file();
  std::unique_ptr<Lock> take_lock(LockName name, bool wait);
  std::unique_ptr<Connection> connect();

  StorePlace place_;
  Presence presence_{place_};
  std::shared_ptr<Damage> damage_ = std::make_shared<Damage>();
  std::timed_mutex writer_mutex_;
  std::unique_ptr<Connection> writer_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Connection>> idle_;
  std::string problem_;   // Why the last try to connect failed.
  Seconds retry_at_ = 0;  // Until then, other tries fail at once with that problem.
};

}  // namespace crossjack::sql
