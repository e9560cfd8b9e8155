#pragma once

#include "store/sql/sql.h"

// The part of the store that keeps the scheduler's records. Store describes it.

namespace crossjack::sql {

void put_runs(Connection& database, std::span<const Run> runs);
std::size_t add_runs(Connection& database, std::span<const Run> runs);
void remove_runs(Connection& database, std::span<const Run> runs);

// Of a row that begins with `runs.*`. Nothing if it is damaged, which is noted.
std::optional<Run> read_run(Connection& database, const Row& row);
inline constexpr int columns_of_runs = 13;
std::vector<Run> damaged_runs(const Damage& damage);

// `condition` follows WHERE. A damaged run takes the others of its raw id with it.
std::vector<Run> runs_where(Connection& database, std::string_view condition,
                            const std::vector<Value>& values = {});
std::set<std::string> raw_ids_where(Connection& database, std::string_view condition);
std::vector<Run> list_runs(Connection& database, const RunFilter& filter);

inline constexpr const char* is_running = "started_at IS NOT NULL AND ended_at IS NULL";
// For a table that refers to runs. SQLite joins in the order given only with CROSS JOIN, which has no USING.
std::string is_run_of(std::string_view table);
// With the job and the raw id of a usage as ?1 and ?2.
inline constexpr const char* ended_runs_of_usage =
    "FROM runs WHERE (raw_id IN (?1, ?2) OR sluid = ?1 OR original_sluid = ?1) AND ended_at IS NOT NULL";

}  // namespace crossjack::sql
