#include "store/sql/job_row_table.h"

#include <cmath>
#include <thread>

#include "store/sql/checksum.h"
#include "store/sql/cursors.h"
#include "store/sql/facts.h"

namespace crossjack::sql {
namespace {

constexpr std::string_view rules_cursor = "listing rules";
constexpr const char* select_facts =
    "SELECT * FROM facts WHERE ended_at >= ? AND ended_at < ? AND submitted_at <= ? "
    "ORDER BY ended_at, raw_id, cluster, submitted_at, attempt LIMIT ?";

}  // namespace

std::vector<StaleJob> JobRowTable::stale_jobs(Timestamp now, std::size_t limit, Urgency least) {
  std::vector<StaleJob> jobs;
  std::map<std::pair<std::string, std::string>, std::size_t> places;
  database_.borrow()->query(
      fmt::format(
          "SELECT number, cluster, raw_id FROM unlisted WHERE due_at <= ? {} ORDER BY number DESC LIMIT ?",
          least == Urgency::for_alerts ? "AND urgency = 1" : ""),
      {now, count(limit)}, [&](const Row& row) {
        const auto [place, is_new] =
            places.try_emplace({std::string(row.bytes(1)), std::string(row.bytes(2))}, jobs.size());
        if (is_new) jobs.push_back({{}, place->first.first, place->first.second});
        jobs[place->second].entries.push_back(row.integer(0));
      });
  return jobs;
}

void JobRowTable::put(std::span<const StaleJob> jobs) {
  // A job takes several round trips to the database, and agents' reports wait for the write.
  constexpr Seconds longest_write = 1;
  while (!jobs.empty()) {
    // Each server's index would keep rows that the database had lost.
    database_.write_lastingly([&](Connection& to) { jobs = put_job_rows(to, jobs, longest_write); });
    if (!jobs.empty()) std::this_thread::sleep_for(std::chrono::milliseconds(10));  // Other writers' turn.
  }
}

bool JobRowTable::has_rules(std::string_view rules) {
  return read_cursor(*database_.borrow(), rules_cursor) == checksum_of({rules});
}

// An ended job that has no row is in the queue for alerts already.
void JobRowTable::set_rules(std::string_view rules) {
  database_.write_without_timeouts([&](Connection& to) {
    to.query("DELETE FROM unlisted WHERE urgency = 0");
    queue_jobs_where(
        to, "ended_at IS NULL OR EXISTS (SELECT 1 FROM listings WHERE listings.raw_id = runs.raw_id)", {},
        Urgency::for_lists);
    write_cursor(to, rules_cursor, checksum_of({rules}));
  });
}

JobRowPage JobRowTable::find(const JobRowQuery& query) {
  const Loan reader = database_.borrow();
  const std::scoped_lock lock(index_mutex_);
  index_.catch_up(*reader);
  return index_.find(*reader, query);
}

void JobRowTable::reload_index() {
  const std::unique_lock lock(index_mutex_, std::try_to_lock);
  if (lock && index_.is_in_use()) index_.catch_up(*database_.borrow());
}

Overview JobRowTable::overview(const JobScope& scope, Span period, Level groups) {
  return read_overview(*database_.borrow(), scope, period, groups);
}

std::optional<Timestamp> JobRowTable::each_facts(Span ended, Timestamp submitted_by, std::size_t limit,
                                                 const std::function<void(std::string_view)>& visit) {
  const Loan reader = database_.borrow();
  const auto take = [&](const Row& row) {
    if (const auto facts = read_facts(*reader, row)) visit(*facts);
  };
  std::optional<Timestamp> next;
  reader->transaction(Transaction::snapshot, [&] {
    std::size_t rows = 0;
    Timestamp last_end = ended.from;
    std::size_t taken_at_last_end = 0;
    reader->query(select_facts, {ended.from, ended.to, submitted_by, count(limit)}, [&](const Row& row) {
      ++rows;
      taken_at_last_end = row.number(0) == last_end ? taken_at_last_end + 1 : 1;
      last_end = row.number(0);
      take(row);
    });
    if (rows < limit) return;
    // The next page begins at a whole second, so this one takes the other runs that ended in its last.
    next = std::floor(last_end) + 1;
    rows = 0;
    reader->query(select_facts, {last_end, *next, submitted_by, std::int64_t{INT64_MAX}},
                  [&](const Row& row) {
                    if (++rows > taken_at_last_end) take(row);
                  });
  });
  return next;
}

std::map<RunKey, std::string> JobRowTable::facts_since(Timestamp ended_from, Timestamp submitted_by) {
  const Loan reader = database_.borrow();
  std::map<RunKey, std::string> found;
  reader->query(select_facts, {ended_from, HUGE_VAL, submitted_by, std::int64_t{INT64_MAX}},
                [&](const Row& row) {
                  if (const auto facts = read_facts(*reader, row))
                    found.emplace(RunKey(row.bytes(2), row.bytes(1), row.number(3), row.integer(4)), *facts);
                });
  return found;
}

}  // namespace crossjack::sql
