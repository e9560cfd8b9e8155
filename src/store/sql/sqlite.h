#pragma once

#include <memory>

#include "store/sql/sql.h"

namespace crossjack::sql {

// A file that is not there is made, for its owner alone.
std::unique_ptr<Connection> connect_sqlite(const std::string& path);
std::unique_ptr<Connection> read_sqlite(const std::string& path);
// An empty one, in memory.
std::unique_ptr<Connection> scratch_sqlite();

}  // namespace crossjack::sql
