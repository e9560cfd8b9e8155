#pragma once

#include "store/sql/export_table.h"
#include "store/sql/integrity.h"
#include "store/sql/job_row_table.h"
#include "store/sql/peer_table.h"
#include "store/sql/run_table.h"
#include "store/sql/token_table.h"
#include "store/sql/usage_table.h"
#include "store/sql/watch_table.h"

namespace crossjack {

// All that the server keeps. Each call on a table may come from any thread, and throws an Error on failure.
// Writes take turns, across all processes, and reads do not wait for them. Every write may be repeated or
// come late without harm. Readers leave out a damaged row and go on, and `integrity` then names it.
struct Store {
  explicit Store(const StorePlace& place, StoreUse use = StoreUse::serving) : database(place, use) {}

  sql::Database database;
  sql::RunTable runs{database};
  sql::UsageTable usages{database};
  sql::WatchTable watches{database};
  sql::JobRowTable job_rows{database};
  sql::ExportTable exports{database};
  sql::TokenTable tokens{database};
  sql::PeerTable peers{database};
  sql::Integrity integrity{database};
};

}  // namespace crossjack
