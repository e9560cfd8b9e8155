#pragma once

#include "store/sql/sql.h"

// Finding damage before a reader meets it, and mending it. What is found goes to the connection's Damage.

namespace crossjack::sql {

// Reads every record, usage, fact and listing.
void check_rows(Connection& database);
// Jobs that are listed but have no record. PostgreSQL takes a zeroed page for an empty one.
void check_for_missing_runs(Connection& database);
// Reads the rows that are known to be damaged, and forgets those that are sound again or gone.
void recheck_rows(Connection& database);

// Whether any damaged row can be worked out again from others. The second has that done, within a write.
bool has_derived_damage(const Damage& damage);
void mend_derived_rows(Connection& database);

// Within a write, it removes these rows for good, and all that was derived from the records among them.
void drop_damaged_rows(Connection& database, const std::vector<DamagedRow>& rows);

}  // namespace crossjack::sql
