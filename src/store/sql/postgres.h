#pragma once

#include <memory>

#include "store/sql/sql.h"

namespace crossjack::sql {

// The URL is libpq's. One with a password is refused, and no message repeats it.
std::unique_ptr<Connection> connect_postgres(const std::string& url);

}  // namespace crossjack::sql
