#include "store/sql/usages.h"

#include <algorithm>
#include <map>

#include "base/codec/compression.h"
#include "base/error.h"
#include "model/wire/usage_codec.h"
#include "store/sql/facts.h"
#include "store/sql/listings.h"

namespace crossjack::sql {
namespace {

constexpr const char* has_usage_key = "(job, cluster, node, boot_id, inode) = (?, ?, ?, ?, ?)";

// A usage shrinks to a third when it ends, and its page in SQLite would stay mostly empty for good. So there,
// running ones have negative row numbers, and finished ones are appended after all others.
void write_copy(Connection& database, const NodeUsage& usage, std::string_view copy, Figure timelines_until) {
  auto values = finding_values(usage);
  values.insert(values.end(), {Blob{copy}, nullable(timelines_until)});
  const char* place = usage.ended_at ? ", max(0, coalesce((SELECT max(rowid) FROM usages), 0)) + 1"
                                     : ", min(0, coalesce((SELECT min(rowid) FROM usages), 0)) - 1";
  database.query(
      fmt::format(
          "INSERT INTO usages (job, cluster, node, boot_id, inode, raw_id, sampled_at, finality, copy, "
          "timelines_until{}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?{}) "
          "ON CONFLICT (job, cluster, node, boot_id, inode) "
          "DO UPDATE SET (raw_id, sampled_at, finality, copy, timelines_until) = (?6, ?7, ?8, ?9, ?10){} "
          "WHERE (?7, ?8) >= (usages.sampled_at, usages.finality)",
          database.pick(", rowid", ""), database.pick(place, ""),
          database.pick(usage.ended_at ? ", rowid = iif(rowid < 0, excluded.rowid, rowid)" : "", "")),
      values);
}

UsageKey usage_key_in(const Row& row) {
  const auto text = [&](int column) { return std::string(row.bytes(column)); };
  return {text(1), text(2), text(0), text(3), static_cast<std::uint64_t>(row.integer(4))};
}

// A copy has zstd's checksum.
std::optional<NodeUsage> read_usage(Connection& database, const Row& row,
                                    NodeUsage (*decode)(std::string_view) = wire::decode_copy) {
  const UsageKey key = usage_key_in(row);
  try {
    if (NodeUsage usage = decode(row.bytes(8)); usage.key == key) return usage;
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it is noted below.
  }
  database.damage().note({.kind = DamagedRow::Kind::usage,
                          .key = key_in(row, 5),
                          .cluster = key.cluster,
                          .job = key.job,
                          .raw_id = std::string(row.bytes(5)),
                          .node = key.node});
  return std::nullopt;
}

// None if any is damaged.
std::vector<NodeUsage> usages_where(Connection& database, std::string_view condition,
                                    const std::vector<Value>& values) {
  std::vector<NodeUsage> usages;
  bool is_whole = true;
  database.query(fmt::format("SELECT * FROM usages WHERE {}", condition), values, [&](const Row& row) {
    if (auto usage = read_usage(database, row)) {
      usages.push_back(std::move(*usage));
    } else {
      is_whole = false;
    }
  });
  if (!is_whole) usages.clear();
  return usages;
}

}  // namespace

std::vector<Value> key_values(const UsageKey& key) {
  return {key.job, key.cluster, key.node, key.boot_id, static_cast<std::int64_t>(key.inode)};
}

std::vector<Value> finding_values(const NodeUsage& usage) {
  auto values = key_values(usage.key);
  values.insert(values.end(),
                {usage.raw_id.empty() || usage.raw_id == usage.key.job ? Value() : Value(usage.raw_id),
                 usage.sampled_at, std::int64_t{usage.ended_at ? 1 : 0} + (usage.complete ? 1 : 0)});
  return values;
}

bool is_sound_usage(Connection& database, const Row& row) {
  const auto outline = [](std::string_view copy) { return wire::decode_without_steps(wire::expand(copy)); };
  return read_usage(database, row, outline).has_value();
}

void put_usage(Connection& database, const NodeUsage& usage, std::string_view copy) {
  write_copy(database, usage, copy, usage.sampled_at + usage.clock_offset);
  note_change(database, usage);
  unlist(database, usage);
}

std::optional<NodeUsage> usage_with(Connection& database, const UsageKey& key) {
  auto found = usages_where(database, has_usage_key, key_values(key));
  if (found.empty()) return std::nullopt;
  return std::move(found.front());
}

std::vector<NodeUsage> usages_named(Connection& database, const std::string& name) {
  return usages_where(database, "job = ?1 OR raw_id = ?1", {name});
}

// A killed job's processes can outlast its record by some minutes.
std::vector<MeasuredJob> unrecorded_jobs(Connection& database, Timestamp since) {
  std::vector<MeasuredJob> jobs;
  database.query(
      "SELECT cluster, coalesce(raw_id, job), timelines_until FROM usages WHERE timelines_until >= ? "
      "AND NOT EXISTS (SELECT 1 FROM runs WHERE runs.raw_id = coalesce(usages.raw_id, usages.job) "
      "AND (runs.cluster = usages.cluster OR length(usages.cluster) = 0) "
      "AND (runs.ended_at IS NULL OR runs.ended_at >= usages.timelines_until - 120)) ORDER BY "
      "timelines_until",
      {since}, [&](const Row& row) {
        jobs.push_back({std::string(row.bytes(0)), std::string(row.bytes(1)), row.number(2)});
      });
  return jobs;
}

std::size_t drop_timelines(Connection& database, Timestamp before, std::span<const Metric> kept,
                           std::size_t limit) {
  std::map<UsageKey, std::optional<NodeUsage>> copies;
  database.query("SELECT * FROM usages WHERE timelines_until < ? ORDER BY timelines_until LIMIT ?",
                 {before, count(limit)},
                 [&](const Row& row) { copies[usage_key_in(row)] = read_usage(database, row); });
  for (auto& [key, copy] : copies) {
    if (!copy) {
      database.query(fmt::format("UPDATE usages SET timelines_until = NULL WHERE {}", has_usage_key),
                     key_values(key));
      continue;
    }
    NodeUsage& usage = *copy;
    std::erase_if(usage.timelines,
                  [&](const Series& series) { return std::ranges::count(kept, series.metric) == 0; });
    // In SQLite, a row that shrinks where it is frees no page.
    database.query(fmt::format("DELETE FROM usages WHERE {}", has_usage_key), key_values(key));
    write_copy(database, usage, wire::encode_copy(usage), std::nullopt);
  }
  return copies.size();
}

void put_watches(Connection& database, std::span<const WatchRecord> watches) {
  // PostgreSQL lets a statement change a row only once.
  std::map<std::tuple<std::string_view, std::string_view, Timestamp>, Span> longest;
  for (const WatchRecord& watch : watches) {
    Span& span = longest.try_emplace({watch.node, watch.cluster, watch.began}, watch.span).first->second;
    span.to = std::max(span.to, watch.span.to);
  }
  BulkInsert insert(database, "INSERT INTO watches",
                    "ON CONFLICT (node, cluster, began) DO UPDATE SET span_to = excluded.span_to "
                    "WHERE excluded.span_to > watches.span_to");
  for (const auto& [key, span] : longest)
    insert.add({std::get<0>(key), std::get<1>(key), std::get<2>(key), span.from, span.to});
  insert.finish();
}

std::vector<WatchRecord> watches(Connection& database, const std::string& node, Span during) {
  std::vector<WatchRecord> found;
  database.query(
      "SELECT cluster, began, span_from, span_to FROM watches WHERE node = ? AND span_to >= ? AND "
      "span_from <= ?",
      {node, during.from, during.to}, [&](const Row& row) {
        found.push_back({std::string(row.bytes(0)), node, row.number(1), {row.number(2), row.number(3)}});
      });
  return found;
}

}  // namespace crossjack::sql
