#pragma once

#include "store/sql/sql.h"

// The part of the store that keeps what agents have measured, and when they watched. Store describes it.

namespace crossjack::sql {

// The five columns of its key; and those with its raw id, its last sample's time and how final it is.
std::vector<Value> key_values(const UsageKey& key);
std::vector<Value> finding_values(const NodeUsage& usage);

// Of a row that begins with `usages.*`. Damage is noted.
bool is_sound_usage(Connection& database, const Row& row);

void put_usage(Connection& database, const NodeUsage& usage, std::string_view copy);
std::optional<NodeUsage> usage_with(Connection& database, const UsageKey& key);
std::vector<NodeUsage> usages_named(Connection& database, const std::string& name);
std::vector<MeasuredJob> unrecorded_jobs(Connection& database, Timestamp since);
std::size_t drop_timelines(Connection& database, Timestamp before, std::span<const Metric> kept,
                           std::size_t limit);

void put_watches(Connection& database, std::span<const WatchRecord> watches);
std::vector<WatchRecord> watches(Connection& database, const std::string& node, Span during);

}  // namespace crossjack::sql
