#pragma once

#include "store/sql/sql.h"

// The part of the store that keeps links and sessions. Store describes it.

namespace crossjack::sql {

void put_session_token(Connection& database, const SessionToken& session_token, Timestamp now);
std::optional<SessionToken> session_token_with(Connection& database, const std::string& digest);
std::optional<SessionToken> take_session_token(Connection& database, const std::string& digest);

}  // namespace crossjack::sql
