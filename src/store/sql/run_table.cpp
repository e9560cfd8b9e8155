#include "store/sql/run_table.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "model/wire/run_codec.h"
#include "store/sql/checksum.h"
#include "store/sql/cursors.h"
#include "store/sql/export_table.h"
#include "store/sql/job_rows.h"

namespace crossjack::sql {
namespace {

constexpr const char* is_running = "started_at IS NOT NULL AND ended_at IS NULL";
constexpr int attempt_column = columns_of_runs - 1;

std::vector<Value> run_key_values(const Run& run) {
  return {run.raw_id, run.cluster, run.submitted_at, count(run.attempt.number)};
}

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
      database_.query(fmt::format("UPDATE runs SET recorded_at = -1 WHERE {}", has_run_key),
                      run_key_values(run));
    write(run,
          "INSERT INTO runs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) "
          "ON CONFLICT (raw_id, cluster, submitted_at, attempt) DO UPDATE SET "
          "(group_id, sluid, original_sluid, uid, user_name, account, started_at, ended_at, recorded_at, "
          "record) = (?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13) "
          "WHERE ?12 >= runs.recorded_at OR (runs.ended_at IS NULL AND excluded.ended_at IS NOT NULL)");
  }

  // Of a run that has no sound row. With OR FAIL, SQLite need not copy each page to be able to undo the
  // statement alone, which is a third of an import's work.
  void put_new(const Run& run) {
    if (is_damaged(run)) return put(run);
    write(run, database_.pick("INSERT OR FAIL INTO runs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                              "INSERT INTO runs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"));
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
    return database_.damage().has(
        DamagedRow::Kind::run, {run.raw_id, run.cluster, run.submitted_at, std::int64_t{run.attempt.number}});
  }

  void write(const Run& run, std::string_view insert) {
    database_.query(insert, {run.raw_id, run.cluster, run.submitted_at, run.group_id(), sluid_at(run, 0),
                             sluid_at(run, 1), nullable(run.uid), indexable(run.user), indexable(run.account),
                             nullable(run.started_at), nullable(run.ended_at), run.recorded_at,
                             Blob{with_checksum(wire::encode_run(run))}, count(run.attempt.number)});
    queue_job(database_, run.cluster, run.raw_id, run.ended_at ? Urgency::for_alerts : Urgency::for_lists);
    if (!run.ended_at) return;
    Timestamp& first = end_days_.try_emplace(day_of(*run.ended_at), run.submitted_at).first->second;
    first = std::min(first, run.submitted_at);
  }

  Connection& database_;
  std::map<std::int64_t, Timestamp> end_days_;
};

// Lists go by the columns, and they are all that a record without a checksum can be checked against.
bool fits_columns(const Run& run, const Row& row) {
  return run.raw_id == row.bytes(0) && run.cluster == row.bytes(1) &&
         std::floor(run.submitted_at) == std::floor(row.number(2)) && run.uid == row.figure(6) &&
         indexable(run.user) == indexable(row.bytes(7)) &&
         indexable(run.account) == indexable(row.bytes(8)) && run.started_at == row.figure(9) &&
         run.ended_at == row.figure(10) && run.recorded_at == row.figure(11) &&
         row.figure(attempt_column).value_or(run.attempt.number) == run.attempt.number;
}

std::optional<Run> decoded_run(std::string_view stored) {
  try {
    const auto record = verified(stored);
    if (!record) return std::nullopt;
    Run run = wire::decode_run(record->message);
    // In a record that was stored under schema 6, the attempt's number is also a fraction of this time.
    if (run.attempt.number > 0) run.submitted_at = std::floor(run.submitted_at);
    return run;
  } catch (const Error&) {
    return std::nullopt;
  }
}

void remove_run(Connection& database, const Run& run) {
  const auto remove = [&](std::string_view table, std::string_view condition) {
    database.query(fmt::format("DELETE FROM {} WHERE {} AND {}", table, has_run_key, condition),
                   run_key_values(run));
  };
  remove("facts", fmt::format("ended_at = (SELECT ended_at FROM runs WHERE {})", has_run_key));
  remove("exports", fmt::format("destination IN (SELECT name FROM destinations) AND state != {}",
                                static_cast<int>(ExportState::sent)));
  remove("runs", "1 = 1");
  queue_job(database, run.cluster, run.raw_id, Urgency::for_alerts);
}

}  // namespace

// Over a network each statement is slow, so other writers get a turn in between.
void RunTable::write_in_turns(std::span<const Run> runs,
                              const std::function<void(Connection&, std::span<const Run>)>& write) {
  const std::size_t most = database_.is_shared() ? 200 : runs.size();
  while (!runs.empty()) {
    const auto turn = runs.first(std::min(most, runs.size()));
    database_.write_lastingly([&](Connection& to) { write(to, turn); });
    runs = runs.subspan(turn.size());
  }
}

void RunTable::put_runs(std::span<const Run> runs) {
  write_in_turns(runs, [](Connection& to, std::span<const Run> turn) {
    RunWriter writer(to);
    for (const Run& run : turn) writer.put(run);
    writer.finish();
  });
}

std::size_t RunTable::add_runs(std::span<const Run> runs) {
  std::size_t added = 0;
  write_in_turns(runs, [&](Connection& to, std::span<const Run> turn) {
    RunWriter writer(to);
    for (const Run& run : turn) {
      const auto known = runs_where(to, has_run_key, run_key_values(run));
      if (known.empty()) {
        writer.put_new(run);
        ++added;
      } else if (const Run fuller = merged(known.front(), run); fuller != known.front()) {
        writer.put(fuller);
      }
    }
    writer.finish();
  });
  if (added > 0) database_.note_filled();
  return added;
}

void RunTable::remove_runs(std::span<const Run> runs) {
  write_in_turns(runs, [](Connection& to, std::span<const Run> turn) {
    for (const Run& run : turn) remove_run(to, run);
  });
}

std::vector<Run> RunTable::runs_named(const std::string& name) {
  return runs_where(
      *database_.borrow(),
      "raw_id = ?1 OR (group_id = ?1 AND group_id != raw_id) OR sluid = ?1 OR original_sluid = ?1", {name});
}

std::vector<Run> RunTable::runs_of(const std::string& cluster, const std::string& raw_id) {
  return runs_where(*database_.borrow(), "raw_id = ? AND cluster = ? ORDER BY submitted_at, attempt",
                    {raw_id, cluster});
}

std::vector<Run> RunTable::running_runs() { return runs_where(*database_.borrow(), is_running); }

std::vector<Run> RunTable::waiting_runs() {
  return runs_where(*database_.borrow(), "started_at IS NULL AND ended_at IS NULL");
}

std::set<std::string> RunTable::running_raw_ids() {
  std::set<std::string> raw_ids;
  database_.borrow()->query(fmt::format("SELECT raw_id FROM runs WHERE {}", is_running), {},
                            [&](const Row& row) { raw_ids.emplace(row.bytes(0)); });
  return raw_ids;
}

// A killed job's processes can outlast its record by some minutes.
std::vector<MeasuredJob> RunTable::unrecorded_jobs(Timestamp since) {
  std::vector<MeasuredJob> jobs;
  database_.borrow()->query(
      "SELECT cluster, coalesce(raw_id, job), timelines_until FROM usages WHERE timelines_until >= ? "
      "AND NOT EXISTS (SELECT 1 FROM runs WHERE runs.raw_id = coalesce(usages.raw_id, usages.job) "
      "AND (runs.cluster = usages.cluster OR length(usages.cluster) = 0) "
      "AND (runs.ended_at IS NULL OR runs.ended_at >= usages.timelines_until - 120)) "
      "ORDER BY timelines_until",
      {since}, [&](const Row& row) {
        jobs.push_back({std::string(row.bytes(0)), std::string(row.bytes(1)), row.number(2)});
      });
  return jobs;
}

void RunTable::put_cursor(const std::string& name, Timestamp position) {
  database_.write([&](Connection& to) { write_cursor(to, name, position); });
}

std::optional<Timestamp> RunTable::cursor(const std::string& name) {
  return read_cursor(*database_.borrow(), name);
}

std::optional<Run> read_run(Connection& database, const Row& row) {
  if (auto run = decoded_run(row.bytes(12)); run && fits_columns(*run, row)) return run;
  DamagedRow damaged{.kind = DamagedRow::Kind::run,
                     .key = key_in(row, {0, 1, 2, attempt_column}),
                     .cluster = std::string(row.bytes(1)),
                     .job = std::string(row.bytes(0)),
                     .group_id = std::string(row.bytes(3)),
                     .account = std::string(row.bytes(8)),
                     .owner = {std::string(row.bytes(7))}};
  if (row.figure(6)) damaged.owner.uid = static_cast<std::uint32_t>(row.integer(6));
  database.damage().note(damaged);
  return std::nullopt;
}

std::vector<Run> RunTable::damaged_runs() const {
  std::vector<Run> runs;
  for (const auto kind : {DamagedRow::Kind::run, DamagedRow::Kind::missing_run}) {
    for (const DamagedRow& row : database_.damage().rows(kind)) {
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

std::string is_run_of(std::string_view table) {
  return fmt::format(
      "(runs.raw_id, runs.cluster, runs.submitted_at, runs.attempt) = ({0}.raw_id, {0}.cluster, {0}.submitted_at, {0}.attempt)",
      table);
}

}  // namespace crossjack::sql
