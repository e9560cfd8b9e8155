#pragma once

#include <algorithm>
#include <cmath>
#include <set>

#include "schedulers/record_store.h"
#include "store/sql/database.h"

namespace crossjack {

// Empty members do not narrow the list.
struct RunFilter {
  std::string cluster;
  std::string user;
  std::string account;
  // Only this owner's runs and those of these accounts.
  std::optional<Owner> owner;
  std::vector<std::string> or_accounts;
  std::optional<Span> period;  // Runs that were queued or running at some time in it.
  bool only_started = false;
  std::size_t limit = 100;
  std::size_t offset = 0;
};

}  // namespace crossjack

namespace crossjack::sql {

// The scheduler's records, and how far each source of them has been followed. Each write of a run queues its
// job's row. With a damaged run, readers leave out the other runs of its raw id, which would pass for the
// whole job.
class RunTable final : public RecordStore {
 public:
  explicit RunTable(Database& database) : database_(database) {}

  void put_runs(std::span<const Run> runs) override;
  std::size_t add_runs(std::span<const Run> runs) override;
  void remove_runs(std::span<const Run> runs) override;
  std::shared_ptr<void> lock_runs() override { return database_.lock(LockName::settling_attempts); }

  std::vector<Run> runs_named(const std::string& name) override;
  std::vector<Run> runs_of(const std::string& cluster, const std::string& raw_id) override;
  std::vector<Run> running_runs() override;
  std::vector<Run> waiting_runs() override;
  void each_run(Span period, const std::function<void(const Run&)>& visit) override;
  bool has_runs() override { return !list_runs({.limit = 1}).empty(); }
  std::vector<MeasuredJob> unrecorded_jobs(Timestamp since) override;

  void put_cursor(const std::string& name, Timestamp position) override;
  std::optional<Timestamp> cursor(const std::string& name) override;

  std::set<std::string> running_raw_ids();
  // Newest submission first. A damaged run keeps its place, with only its ids and its time of submission.
  std::vector<Run> list_runs(const RunFilter& filter);
  // Those that this process has found damaged, with only their ids, owner and account. `put_runs` mends them.
  [[nodiscard]] std::vector<Run> damaged_runs() const;

 private:
  void write_in_turns(std::span<const Run> runs,
                      const std::function<void(Connection&, std::span<const Run>)>& write);

  Database& database_;
};

// Of a row that begins with `runs.*`. Nothing if it is damaged, which is noted.
std::optional<Run> read_run(Connection& database, const Row& row);
inline constexpr int columns_of_runs = 14;
// `condition` follows WHERE.
std::vector<Run> runs_where(Connection& database, std::string_view condition,
                            const std::vector<Value>& values = {});

// A condition on the table of runs, or on one that refers to runs.
inline constexpr const char* has_run_key = "(raw_id, cluster, submitted_at, attempt) = (?1, ?2, ?3, ?4)";
// Joins such a table to the runs. SQLite joins in the order given only with CROSS JOIN, which has no USING.
std::string is_run_of(std::string_view table);

// The day's number since the epoch, in UTC.
inline std::int64_t day_of(Timestamp time) {
  return static_cast<std::int64_t>(std::floor(std::clamp(time / day, -1e9, 1e9)));
}

}  // namespace crossjack::sql
