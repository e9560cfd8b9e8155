#pragma once

#include <sys/types.h>

#include <atomic>

#include "store/sql/place.h"
#include "store/sql/sql.h"

namespace crossjack::sql {

// Tells a store that has vanished from a new site's. An empty file in the data directory records that the
// store once had something in it. A store that was made in place of a lost one has a cursor that says so,
// which a restored one lacks. Safe to share between threads.
class Presence {
 public:
  // Before the first connection.
  explicit Presence(StorePlace place) : place_(std::move(place)) {}

  // The steps of opening a store, in their order. The second runs within the write that migrates it.
  void before_connecting() const;
  void note_new_tables(Connection& database) const;
  void note_opened(Connection& database);

  // The store has something in it.
  void remember(const Connection& database);

  // Why SQLite's file is not the one that was opened. SQLite itself would go on writing to a deleted one.
  [[nodiscard]] std::optional<std::string> file_problem();
  // Whether the store must be marked as in use, which is a write. A mark that goes shows that it was emptied.
  [[nodiscard]] static bool lacks_mark(Connection& database);
  void mark(Connection& database);
  void note_marked() { was_marked_ = true; }

 private:
  [[nodiscard]] std::string record_file(const Connection& database) const;
  [[nodiscard]] std::string draft_mark() const { return place_.file() + ".new"; }

  StorePlace place_;
  std::optional<std::pair<dev_t, ino_t>> file_;
  std::atomic<bool> was_cut_ = false;
  std::atomic<bool> was_marked_ = false;
  std::atomic<bool> is_remembered_ = false;
};

// What the database itself shows of a loss, with the way to mend it.
std::optional<std::string> loss_in(Connection& database);
// Within a write. The store goes on with what it has.
void accept_loss(Connection& database);

}  // namespace crossjack::sql
