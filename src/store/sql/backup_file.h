#pragma once

#include "store/sql/sql.h"

// A backup as a file: an SQLite database with our application id, and after its last page a line with the
// SHA-256 of all the pages. SQLite ignores that line.

namespace crossjack::sql {

// The first is for the new database, and the second for its file once that is closed.
void mark_as_backup(Connection& database);
void append_digest(const std::string& file);

// Throws an Error if the file has been cut or altered. Returns false if it has no digest, like release
// 0.1.0's backups, of which only the length can be checked here.
bool verify_backup_file(const std::string& file);

}  // namespace crossjack::sql
