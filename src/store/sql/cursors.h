#pragma once

#include "store/sql/sql.h"

// Cursors are named numbers, such as how far a source has been followed.

namespace crossjack::sql {

inline Figure read_cursor(Connection& database, std::string_view name) {
  Figure position;
  database.query("SELECT position FROM cursors WHERE name = ?", {name},
                 [&](const Row& row) { position = row.number(0); });
  return position;
}

inline void write_cursor(Connection& database, std::string_view name, double position) {
  database.query("INSERT INTO cursors VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET position = ?2",
                 {name, position});
}

}  // namespace crossjack::sql
