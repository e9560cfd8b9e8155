#pragma once

#include "store/sql/sql.h"

// The part of the store through which servers tell one another what they hear. Store describes it.

namespace crossjack::sql {

void put_hearsay(Connection& database, std::span<const Hearsay> agents, std::span<const HeardUsage> usages);
std::vector<Hearsay> hearsay_since(Connection& database, Timestamp heard_at);
std::vector<HeardUsage> heard_usages(Connection& database, std::span<const std::string> names);
void each_heard_usage(Connection& database, Span silent_at, const std::function<void(HeardUsage&&)>& visit);
void drop_hearsay(Connection& database, Timestamp agents_heard_by, Timestamp usages_silent_by);

}  // namespace crossjack::sql
