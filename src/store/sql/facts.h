#pragma once

#include "store/sql/sql.h"
#include "store/sql/store.h"

// The part of the store that keeps facts up with runs and usages. Store describes it.

namespace crossjack::sql {

void note_change(Connection& database, const Run& run);
void note_change(Connection& database, const NodeUsage& usage);

// For when the rules have changed: the measured runs that alerts and last month's statements can still reach,
// and all that have a usage without a proper end, since the rules decide how much of that counts.
void note_change_of_rules(Connection& database);

// Of a row that begins with `facts.*`. Nothing if it is damaged, which is noted.
std::optional<std::string_view> read_facts(Connection& database, const Row& row);

std::vector<ChangedRun> changed_runs(Connection& database, Span ended, std::size_t limit);
void put_facts(Connection& database, const ChangedRun& changed);
std::optional<Timestamp> each_facts(Connection& database, Span period, std::size_t limit,
                                    const std::function<void(std::string_view)>& visit);

}  // namespace crossjack::sql
