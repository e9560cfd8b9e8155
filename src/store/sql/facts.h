#pragma once

#include "model/job_row.h"
#include "store/sql/sql.h"

// The ended runs of job rows, in the form in which they are sent to alerts. They are filed by their ends, so
// that a period's are read in one pass. A trigger removes those of a run whose end moves.

namespace crossjack::sql {

inline constexpr const char* has_facts_key =
    "(ended_at, raw_id, cluster, submitted_at, attempt) = (?, ?, ?, ?, ?)";

// Does nothing for a run that has not ended, or whose stored record has another end by now.
void put_facts(Connection& database, const RunFacts& run);
// Of a row that begins with `facts.*`. Nothing if it is damaged, which is noted.
std::optional<std::string_view> read_facts(Connection& database, const Row& row);
// What the column of the facts holds.
std::string facts_with_checksum(std::string_view facts, const RunKey& run, Timestamp ended_at);

}  // namespace crossjack::sql
