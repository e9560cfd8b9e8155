#pragma once

#include <memory>
#include <mutex>

#include "store/sql/presence.h"
#include "store/sql/sql.h"

namespace crossjack::sql {

// The connections to one database: one for writes, and as many others as are needed at once. A broken one is
// replaced when it is next needed. Safe to share between threads.
class Database {
 public:
  using Loan = std::unique_ptr<Connection, std::function<void(Connection*)>>;
  using Work = std::function<void(Connection&)>;

  // Brings it to this release's schema.
  Database(StorePlace place, StoreUse use);

  [[nodiscard]] bool is_shared() const { return !place_.url.empty(); }
  [[nodiscard]] Damage& damage() const { return *damage_; }

  Loan borrow();
  // A new one, without time limits and with nothing cached.
  std::unique_ptr<Connection> connect_patiently();
  void write(const Work& work, Transaction kind = Transaction::write);
  // For work on whole tables.
  void write_at_length(const Work& work);
  std::unique_ptr<StoreLock> lock(LockName lock_name, bool wait);

  // Notes as damage that the store has vanished, or that it is there.
  void check_presence();
  // From now on an empty store is a lost one.
  void note_filled();

 private:
  void require_file();
  std::unique_ptr<Connection> connect();

  StorePlace place_;
  Presence presence_{place_};
  std::shared_ptr<Damage> damage_ = std::make_shared<Damage>();
  std::timed_mutex writer_mutex_;
  std::unique_ptr<Connection> writer_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Connection>> idle_;
  std::string problem_;   // Of the last try to connect,
  Seconds retry_at_ = 0;  // which stands for others until then.
};

}  // namespace crossjack::sql
