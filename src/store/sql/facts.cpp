#include "store/sql/facts.h"

#include <fmt/core.h>

#include <cmath>

#include "model/wire/facts_codec.h"
#include "store/sql/checksum.h"
#include "store/sql/runs.h"

namespace crossjack::sql {
namespace {

// For facts without a checksum. Damaged ones would make a reader refuse their whole page.
bool are_readable(std::string_view facts) {
  std::string page;
  wire::append_facts(page, facts);
  try {
    wire::decode_facts_page(page, [](std::string_view origin, std::string_view /*node_list*/,
                                     const JobFacts& /*job*/) { wire::decode_origin(origin); });
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

void note_change(Connection& database, const Run& run) {
  if (run.ended_at)
    database.query("INSERT INTO changes (raw_id, cluster, submitted_at, ended_at) VALUES (?, ?, ?, ?)",
                   {run.raw_id, run.cluster, run.submitted_at, *run.ended_at});
}

void note_change(Connection& database, const NodeUsage& usage) {
  database.query(fmt::format("INSERT INTO changes (raw_id, cluster, submitted_at, ended_at) "
                             "SELECT raw_id, cluster, submitted_at, ended_at {}",
                             ended_runs_of_usage),
                 {usage.key.job, usage.raw_id});
}

void note_change_of_rules(Connection& database) {
  database.query(
      "INSERT INTO changes (raw_id, cluster, submitted_at, ended_at) "
      "SELECT raw_id, cluster, submitted_at, ended_at FROM runs "
      "WHERE ended_at >= (SELECT max(ended_at) FROM runs) - ? "
      "AND raw_id IN (SELECT coalesce(raw_id, job) FROM usages) "
      "UNION SELECT raw_id, cluster, submitted_at, ended_at FROM runs WHERE ended_at IS NOT NULL "
      "AND raw_id IN (SELECT coalesce(raw_id, job) FROM usages WHERE finality < 2)",
      {62 * day});
}

std::optional<std::string_view> read_facts(Connection& database, const Row& row) {
  const auto facts = verified(row.bytes(4), {row.number(0), row.bytes(1), row.bytes(2), row.number(3)});
  if (facts && (facts->has_checksum || are_readable(facts->message))) return facts->message;
  database.damage().note({.kind = DamagedRow::Kind::facts,
                          .key = key_in(row, 4),
                          .cluster = std::string(row.bytes(2)),
                          .job = std::string(row.bytes(1))});
  return std::nullopt;
}

// The change of a damaged run stays until that is mended. One whose run is gone is returned, to be settled.
std::vector<ChangedRun> changed_runs(Connection& database, Span ended, std::size_t limit) {
  const std::string sql = fmt::format(
      "SELECT runs.*, number FROM changes LEFT JOIN runs ON {} "
      "WHERE number > ? AND changes.ended_at > ? AND changes.ended_at <= ? ORDER BY number LIMIT ?",
      is_run_of("changes"));
  std::vector<ChangedRun> runs;
  std::int64_t last = 0;
  for (std::size_t wanted = limit, rows = limit; rows == wanted && runs.size() < limit;) {
    wanted = limit - runs.size();
    rows = 0;
    database.query(sql, {last, ended.from, ended.to, count(wanted)}, [&](const Row& row) {
      ++rows;
      last = row.integer(columns_of_runs);
      if (auto run = row.figure(2) ? read_run(database, row) : Run()) runs.push_back({last, std::move(*run)});
    });
  }
  return runs;
}

void put_facts(Connection& database, const ChangedRun& changed) {
  const Run& run = changed.run;
  const Timestamp end = run.ended_at.value_or(0);
  // If its end has moved meanwhile, these facts would stay beside the next.
  if (!changed.facts.empty())
    database.query(
        "INSERT INTO facts SELECT ended_at, raw_id, cluster, submitted_at, ? FROM runs "
        "WHERE (raw_id, cluster, submitted_at, ended_at) = (?, ?, ?, ?) "
        "ON CONFLICT (ended_at, raw_id, cluster, submitted_at) DO UPDATE SET facts = excluded.facts",
        {Blob{with_checksum(changed.facts, {end, run.raw_id, run.cluster, run.submitted_at})}, run.raw_id,
         run.cluster, run.submitted_at, end});
  database.query("DELETE FROM changes WHERE number = ?", {changed.change});
}

std::optional<Timestamp> each_facts(Connection& database, Span period, std::size_t limit,
                                    const std::function<void(std::string_view)>& visit) {
  constexpr const char* sql =
      "SELECT * FROM facts WHERE ended_at >= ? AND ended_at < ? AND submitted_at <= ? "
      "ORDER BY ended_at, raw_id, cluster, submitted_at LIMIT ?";
  const auto take = [&](const Row& row) {
    if (const auto facts = read_facts(database, row)) visit(*facts);
  };
  std::size_t rows = 0;
  std::size_t ties = 0;
  Timestamp last = period.from;
  database.query(sql, {period.from, HUGE_VAL, period.to, count(limit)}, [&](const Row& row) {
    ++rows;
    ties = row.number(0) == last ? ties + 1 : 1;
    last = row.number(0);
    take(row);
  });
  if (rows < limit) return std::nullopt;
  // A page holds all the runs that ended in one second, or none of them.
  const Timestamp next = std::floor(last) + 1;
  rows = 0;
  database.query(sql, {last, next, period.to, std::int64_t{INT64_MAX}}, [&](const Row& row) {
    if (++rows > ties) take(row);
  });
  return next;
}

}  // namespace crossjack::sql
