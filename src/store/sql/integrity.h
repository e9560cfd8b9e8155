#pragma once

#include "store/sql/database.h"

namespace crossjack::sql {

// Finds damage before a reader meets it, and mends it. What any reader finds goes to the database's Damage.
class Integrity {
 public:
  explicit Integrity(Database& database) : database_(database) {}

  // What this process knows to be damaged or lost, and after a semicolon how to mend it. It reads nothing.
  [[nodiscard]] std::optional<std::string> damage() const { return database_.damage().message(); }
  [[nodiscard]] bool has_vanished() const { return database_.damage().is_lost(); }

  // Reads the whole store in search of damage, while others go on using it.
  void check(const std::stop_token& stop);
  // Quick. Finds out whether the store has vanished, and forgets the damage that has been mended.
  void recheck();
  // Has damaged job rows and daily totals worked out again.
  void mend_derived();
  // Checks the store, drops its damaged rows for good and accepts a loss. Returns what it gave up.
  std::vector<std::string> repair();

 private:
  Database& database_;
};

// Reads every record, usage and job row.
void check_rows(Connection& database);
// Notes the jobs that have a row but no record. PostgreSQL takes a zeroed page for an empty one.
void check_for_missing_runs(Connection& database);
// Within a write. Removes these rows for good, and all that was derived from the records among them.
void drop_damaged_rows(Connection& database, const std::vector<DamagedRow>& rows);

}  // namespace crossjack::sql
