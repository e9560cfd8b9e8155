#include "store/sql/runs.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/text.h"
#include "model/wire/run_codec.h"
#include "store/sql/checksum.h"
#include "store/sql/facts.h"
#include "store/sql/listings.h"

namespace crossjack::sql {
namespace {

std::int64_t day_of(Timestamp time) { return static_cast<std::int64_t>(std::clamp(time / day, -1e9, 1e9)); }

// The other names by which a run is found. An HTCondor job has no SLUIDs, but may have a DAG.
Value sluid_at(const Run& run, std::size_t index) {
  if (index == 0 && !run.dag.empty()) return indexable(run.dag);
  return index < run.sluids.size() ? Value(indexable(run.sluids[index])) : Value();
}

class RunWriter {
 public:
  explicit RunWriter(Connection& database) : database_(database) {}

  void put(const Run& run) {
    // Any record is better than a damaged one.
    if (is_damaged(run))
      database_.query("UPDATE runs SET recorded_at = -1 WHERE (raw_id, cluster, submitted_at) = (?, ?, ?)",
                      {run.raw_id, run.cluster, run.submitted_at});
    write(run,
          "INSERT INTO runs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) "
          "ON CONFLICT (raw_id, cluster, submitted_at) DO UPDATE SET "
          "(group_id, sluid, original_sluid, uid, user_name, account, started_at, ended_at, recorded_at, "
          "record) = (?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13) "
          "WHERE ?12 >= runs.recorded_at OR (runs.ended_at IS NULL AND excluded.ended_at IS NOT NULL)");
  }

  // Of a run that has no sound row. With OR FAIL, SQLite need not copy each page to be able to undo the
  // statement alone, which is a third of an import's work.
  void put_new(const Run& run) {
    if (is_damaged(run)) return put(run);
    write(run, database_.pick("INSERT OR FAIL INTO runs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                              "INSERT INTO runs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"));
  }

  void finish() {
    for (const auto& [number, first] : end_days_)
      database_.query(
          "INSERT INTO end_days VALUES (?, ?) ON CONFLICT (day) DO UPDATE SET first_submitted_at = ?2 "
          "WHERE ?2 < end_days.first_submitted_at",
          {number, first});
  }

 private:
  [[nodiscard]] bool is_damaged(const Run& run) const {
    return database_.damage().has(DamagedRow::Kind::run, {run.raw_id, run.cluster, run.submitted_at});
  }

  void write(const Run& run, std::string_view insert) {
    database_.query(insert, {run.raw_id, run.cluster, run.submitted_at, run.group_id(), sluid_at(run, 0),
                             sluid_at(run, 1), nullable(run.uid), indexable(run.user), indexable(run.account),
                             nullable(run.started_at), nullable(run.ended_at), run.recorded_at,
                             Blob{with_checksum(wire::encode_run(run))}});
    note_change(database_, run);
    unlist(database_, run);
    if (!run.ended_at) return;
    Timestamp& first = end_days_.try_emplace(day_of(*run.ended_at), run.submitted_at).first->second;
    first = std::min(first, run.submitted_at);
  }

  Connection& database_;
  std::map<std::int64_t, Timestamp> end_days_;
};

// Lists go by the columns, and they are all that a record without a checksum can be checked against.
bool fits_columns(const Run& run, const Row& row) {
  return run.raw_id == row.bytes(0) && run.cluster == row.bytes(1) && run.submitted_at == row.figure(2) &&
         run.uid == row.figure(6) && indexable(run.user) == indexable(row.bytes(7)) &&
         indexable(run.account) == indexable(row.bytes(8)) && run.started_at == row.figure(9) &&
         run.ended_at == row.figure(10) && run.recorded_at == row.figure(11);
}

std::optional<Run> decoded_run(std::string_view stored) {
  try {
    const auto record = verified(stored);
    return record ? std::optional(wire::decode_run(record->message)) : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

Run placeholder_for(const Row& row) {
  Run run;
  run.raw_id = row.bytes(0);
  run.cluster = row.bytes(1);
  run.submitted_at = row.number(2);
  run.id = row.bytes(3);
  return run;
}

// No run that has ended since the period's start was submitted before this.
Timestamp first_submission_in(Connection& database, Span period) {
  Timestamp first = period.from;
  database.query("SELECT min(first_submitted_at) FROM end_days WHERE day >= ?", {day_of(period.from)},
                 [&](const Row& row) { first = std::min(first, row.figure(0).value_or(first)); });
  return first;
}

using Bind = std::function<std::string(Value)>;

// As in Owner::owns, one of these must hold. Each can be read off one index, newest first.
std::vector<std::string> claims_of(const Connection& database, const RunFilter& filter, const Bind& bind) {
  constexpr std::size_t most_accounts_apart = 20;  // Each takes a term of a UNION, and SQLite allows 500.
  if (!filter.owner) return {"1 = 1"};
  std::vector<std::string> claims;
  const std::string same_uid = filter.owner->uid ? "uid = " + bind(nullable(filter.owner->uid)) : "";
  if (filter.owner->uid) claims.push_back(same_uid);
  if (!filter.owner->name.empty())
    claims.push_back("user_name = " + bind(filter.owner->name) +
                     (filter.owner->uid ? " AND coalesce(" + same_uid + ", 1 = 1)" : ""));
  if (filter.or_accounts.size() > most_accounts_apart) {
    claims.push_back(is_one_of(database, "account", filter.or_accounts));
  } else {
    for (const std::string& account : filter.or_accounts) claims.push_back("account = " + bind(account));
  }
  return claims;
}

}  // namespace

void put_runs(Connection& database, std::span<const Run> runs) {
  RunWriter writer(database);
  for (const Run& run : runs) writer.put(run);
  writer.finish();
}

std::size_t add_runs(Connection& database, std::span<const Run> runs) {
  RunWriter writer(database);
  std::size_t added = 0;
  for (const Run& run : runs) {
    const auto known = runs_where(database, "(raw_id, cluster, submitted_at) = (?, ?, ?)",
                                  {run.raw_id, run.cluster, run.submitted_at});
    if (known.empty()) {
      writer.put_new(run);
      ++added;
    } else if (const Run fuller = merged(known.front(), run); fuller != known.front()) {
      writer.put(fuller);
    }
  }
  writer.finish();
  return added;
}

std::optional<Run> read_run(Connection& database, const Row& row) {
  if (auto run = decoded_run(row.bytes(12)); run && fits_columns(*run, row)) return run;
  DamagedRow damaged{.kind = DamagedRow::Kind::run,
                     .key = key_in(row, 3),
                     .cluster = std::string(row.bytes(1)),
                     .job = std::string(row.bytes(0)),
                     .group_id = std::string(row.bytes(3)),
                     .account = std::string(row.bytes(8)),
                     .owner = {std::string(row.bytes(7))}};
  if (row.figure(6)) damaged.owner.uid = static_cast<std::uint32_t>(row.integer(6));
  database.damage().note(damaged);
  return std::nullopt;
}

std::vector<Run> damaged_runs(const Damage& damage) {
  std::vector<Run> runs;
  for (const auto kind : {DamagedRow::Kind::run, DamagedRow::Kind::missing_run}) {
    for (const DamagedRow& row : damage.rows(kind)) {
      Run& run = runs.emplace_back();
      std::tie(run.cluster, run.raw_id, run.id, run.user, run.uid, run.account) =
          std::tie(row.cluster, row.job, row.group_id, row.owner.name, row.owner.uid, row.account);
    }
  }
  return runs;
}

std::vector<Run> runs_where(Connection& database, std::string_view condition,
                            const std::vector<Value>& values) {
  std::vector<Run> runs;
  std::set<std::pair<std::string, std::string>> damaged;
  database.query(fmt::format("SELECT * FROM runs WHERE {}", condition), values, [&](const Row& row) {
    if (auto run = read_run(database, row)) {
      runs.push_back(std::move(*run));
    } else {
      damaged.emplace(row.bytes(0), row.bytes(1));
    }
  });
  if (!damaged.empty())
    std::erase_if(runs, [&](const Run& run) { return damaged.contains({run.raw_id, run.cluster}); });
  return runs;
}

void remove_runs(Connection& database, std::span<const Run> runs) {
  constexpr const char* is_run = "(raw_id, cluster, submitted_at) = (?1, ?2, ?3)";
  for (const Run& run : runs) {
    const std::vector<Value> key{run.raw_id, run.cluster, run.submitted_at};
    database.query(
        fmt::format("DELETE FROM facts WHERE ended_at = (SELECT ended_at FROM runs WHERE {0}) AND {0}",
                    is_run),
        key);
    database.query(fmt::format("DELETE FROM changes WHERE {}", is_run), key);
    database.query(
        fmt::format(
            "DELETE FROM exports WHERE destination IN (SELECT name FROM destinations) AND {} AND state != {}",
            is_run, static_cast<int>(ExportState::sent)),
        key);
    database.query(fmt::format("DELETE FROM runs WHERE {}", is_run), key);
    unlist(database, run);
  }
}

std::set<std::string> raw_ids_where(Connection& database, std::string_view condition) {
  std::set<std::string> raw_ids;
  database.query(fmt::format("SELECT raw_id FROM runs WHERE {}", condition), {},
                 [&](const Row& row) { raw_ids.emplace(row.bytes(0)); });
  return raw_ids;
}

// With OR, an engine would fetch and sort all of a user's history. So each index gives its own newest.
std::vector<Run> list_runs(Connection& database, const RunFilter& filter) {
  std::vector<Value> values{count(filter.limit), count(filter.offset), count(filter.limit + filter.offset)};
  const Bind bind = [&](Value value) {
    values.push_back(value);
    return fmt::format("?{}", values.size());
  };
  const auto claims = claims_of(database, filter, bind);
  if (claims.empty()) return {};
  std::string wanted = filter.only_started ? " AND started_at IS NOT NULL" : "";
  for (const auto& [column, name] :
       {std::pair("cluster", &filter.cluster), std::pair("user_name", &filter.user),
        std::pair("account", &filter.account)})
    if (!name->empty()) wanted += fmt::format(" AND {} = {}", column, bind(*name));
  const std::string order =
      fmt::format("ORDER BY submitted_at DESC, {} DESC, length(raw_id) DESC, raw_id DESC, cluster",
                  database.pick("CAST(raw_id AS INTEGER)",
                                "coalesce(substring(encode(raw_id, 'escape'), '^[0-9]+')::numeric, 0)"));
  std::vector<std::string> searches;
  const auto search = [&](std::string_view index, const std::string& condition) {
    searches.push_back(fmt::format(
        "SELECT * FROM (SELECT raw_id, cluster, submitted_at FROM runs {} WHERE {}{} {} LIMIT ?3) AS part",
        index, condition, wanted, order));
  };
  if (filter.period) {
    const std::string first = bind(first_submission_in(database, *filter.period));
    wanted += " AND submitted_at <= " + bind(filter.period->to);
    search(database.pick("INDEXED BY runs_open", ""),
           fmt::format("ended_at IS NULL AND submitted_at < {} AND ({})", first, join(claims, " OR ")));
    wanted += fmt::format(" AND submitted_at >= {} AND (ended_at IS NULL OR ended_at >= {})", first,
                          bind(filter.period->from));
  }
  for (const std::string& lock : claims) search("", lock);
  std::vector<Run> runs;
  database.query(fmt::format("SELECT * FROM (SELECT runs.* FROM (SELECT * FROM ({1}) AS found {2} "
                             "LIMIT ?1 OFFSET ?2) AS page CROSS JOIN runs WHERE {0}) AS records {2}",
                             is_run_of("page"), join(searches, " UNION "), order),
                 values, [&](const Row& row) {
                   auto run = read_run(database, row);
                   runs.push_back(run ? std::move(*run) : placeholder_for(row));
                 });
  return runs;
}

std::string is_run_of(std::string_view table) {
  return fmt::format(
      "(runs.raw_id, runs.cluster, runs.submitted_at) = ({0}.raw_id, {0}.cluster, {0}.submitted_at)", table);
}

}  // namespace crossjack::sql
