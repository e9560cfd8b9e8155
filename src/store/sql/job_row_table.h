#pragma once

#include "store/sql/database.h"
#include "store/sql/job_row_index.h"
#include "store/sql/job_rows.h"

namespace crossjack::sql {

// A derived row for each job, the daily totals of those rows, and the queue of jobs whose rows are out of
// date.
class JobRowTable {
 public:
  explicit JobRowTable(Database& database) : database_(database) {}

  // Hold it from reading the queue until the rows are put.
  std::unique_ptr<Lock> lock() { return database_.lock(LockName::updating_rows); }
  [[nodiscard]] bool is_shared() const { return database_.is_shared(); }

  // The jobs of the latest `limit` entries that are due, and at least that urgent.
  std::vector<StaleJob> stale_jobs(Timestamp now, std::size_t limit, Urgency least = Urgency::for_lists);
  // Writes the rows, removes their entries from the queue, and updates the group rows and the daily totals.
  void put(std::span<const StaleJob> jobs);

  // `rules` is a text that changes with anything that would change a report.
  bool has_rules(std::string_view rules);
  // Queues every job. Its row serves as it is until it has been worked out again.
  void set_rules(std::string_view rules);

  JobRowPage find(const JobRowQuery& query);
  // Reads what any process has written since, so that the next call of `find` need not.
  void reload_index();
  // Of the whole days that the period touches.
  Overview overview(const JobScope& scope, Span period, Level groups);

  // The encoded facts of the runs that ended in the span, before its end, and were submitted by then. They
  // come in the order of their ends. After about `limit` it stops, and returns the time from which to go on.
  std::optional<Timestamp> each_facts(Span ended, Timestamp submitted_by, std::size_t limit,
                                      const std::function<void(std::string_view)>& visit);
  // The encoded facts of all runs that have ended since then, and were submitted by then.
  std::map<RunKey, std::string> facts_since(Timestamp ended_from, Timestamp submitted_by);

 private:
  Database& database_;
  std::mutex index_mutex_;
  JobRowIndex index_;
};

}  // namespace crossjack::sql
