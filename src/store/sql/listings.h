#pragma once

#include "store/sql/sql.h"
#include "store/sql/store.h"

// The part of the store that keeps listings up with runs and usages. Store describes it.

namespace crossjack::sql {

void unlist(Connection& database, const Run& run);
void unlist(Connection& database, const NodeUsage& usage);
void unlist_all(Connection& database);
std::vector<Unlisted> unlisted(Connection& database, Timestamp now, std::size_t limit);

// Writes the first job, and more until the timeout. Returns those that are left.
std::span<const Unlisted> put_listings(Connection& database, std::span<const Unlisted> jobs, Seconds timeout);

// Within a transaction. It notes damaged listings, and totals that are not the sums of the others.
void check_listings(Connection& database);
// Within a write. Damaged listings are removed and their jobs queued, and the totals are put right.
void mend_listings(Connection& database);

// The first and last keys of ranges that hold all listings, a few thousand in each.
std::vector<std::vector<Value>> listing_ranges(Connection& database);

// `condition` follows WHERE. Each listing comes with its origin. Damaged ones are noted and left out.
void each_listing(Connection& database, std::string_view condition, const std::vector<Value>& values,
                  const std::function<void(Listing&&, std::int64_t)>& visit);

}  // namespace crossjack::sql
