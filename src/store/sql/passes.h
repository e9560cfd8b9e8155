#pragma once

#include "store/sql/sql.h"

// The part of the store that keeps links and sessions. Store describes it.

namespace crossjack::sql {

void put_pass(Connection& database, const Pass& pass, Timestamp now);
std::optional<Pass> pass_with(Connection& database, const std::string& digest);
std::optional<Pass> take_pass(Connection& database, const std::string& digest);

}  // namespace crossjack::sql
