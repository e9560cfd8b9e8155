#pragma once

#include "store/sqlite.h"

namespace crossjack::sqlite {

// Brings the database to this release's schema. Throws an Error, having changed nothing, if it is newer.
void migrate(Database& database, const std::string& path);

}  // namespace crossjack::sqlite
