#include "store/sql/integrity.h"

#include <algorithm>

#include "store/sql/facts.h"
#include "store/sql/job_rows.h"
#include "store/sql/run_table.h"
#include "store/sql/totals.h"
#include "store/sql/usage_table.h"

namespace crossjack::sql {
namespace {

using Kind = DamagedRow::Kind;

// What follows FROM in a statement on one damaged run, usage or run's facts. Its values are the row's key.
std::string place_of(Kind kind) {
  if (kind == Kind::run) return fmt::format("runs WHERE {}", has_run_key);
  if (kind == Kind::usage) return fmt::format("usages WHERE {}", has_usage_key);
  return fmt::format("facts WHERE {}", has_facts_key);
}

constexpr const char* listed_without_record =
    "FROM listings CROSS JOIN origins WHERE origins.origin = listings.origin AND parts = 0 AND NOT EXISTS "
    "(SELECT 1 FROM runs WHERE (runs.raw_id, runs.cluster) = (listings.raw_id, origins.cluster))";

// Skips job rows that are in the queue, which may outlast their records, and damaged ones, which may name no
// job.
std::vector<DamagedRow> missing_runs(Connection& database, std::string_view condition,
                                     const std::vector<Value>& values) {
  std::vector<DamagedRow> missing;
  each_job_row(database,
               fmt::format("number IN (SELECT number {} AND {}) AND NOT EXISTS "
                           "(SELECT 1 FROM unlisted WHERE unlisted.raw_id = listings.raw_id)",
                           listed_without_record, condition),
               values, [&](JobRow&& job, std::int64_t /*origin*/) {
                 missing.push_back({.kind = Kind::missing_run,
                                    .key = {job.raw_id, job.cluster},
                                    .cluster = job.cluster,
                                    .job = job.raw_id,
                                    .group_id = group_of(job.id),
                                    .account = job.account,
                                    .owner = {job.user, job.uid}});
               });
  return missing;
}

bool is_still_damaged(Connection& database, const DamagedRow& damaged) {
  const std::vector<Value> key = values_of(damaged.key);
  if (damaged.kind == Kind::totals) return true;  // Only mending the totals clears this.
  if (damaged.kind == Kind::missing_run)
    return !missing_runs(database, "raw_id = ? AND cluster = ?", key).empty();
  bool is_sound = true;
  if (damaged.kind == Kind::job_row) {
    is_sound = database.integer("SELECT 1 FROM listings WHERE number = ?", key) == 0;
    each_job_row(database, "number = ?", key, [&](JobRow&&, std::int64_t) { is_sound = true; });
    return !is_sound;
  }
  database.query(fmt::format("SELECT * FROM {}", place_of(damaged.kind)), key, [&](const Row& row) {
    if (damaged.kind == Kind::run) is_sound = read_run(database, row).has_value();
    if (damaged.kind == Kind::usage) is_sound = is_sound_usage(database, row);
    if (damaged.kind == Kind::facts) is_sound = read_facts(database, row).has_value();
  });
  return !is_sound;
}

void drop_facts_without_record(Connection& database) {
  database.query(fmt::format(
      "DELETE FROM facts WHERE NOT EXISTS (SELECT 1 FROM runs WHERE {} AND runs.ended_at = facts.ended_at)",
      is_run_of("facts")));
}

// Damaged facts stay until they are overwritten, so that each reader that misses them warns of it.
void queue_facts_anew(Connection& database, const std::vector<DamagedRow>& damaged) {
  const std::string is_not_queued =
      "NOT EXISTS (SELECT 1 FROM unlisted WHERE (raw_id, cluster, due_at, urgency) = (runs.raw_id, runs.cluster, 0, 1))";
  bool has_damaged_key = false;
  for (const DamagedRow& facts : damaged) {
    const std::vector<Value> key = values_of(facts.key);
    has_damaged_key |= database.integer(fmt::format("SELECT 1 FROM runs WHERE {}", has_facts_key), key) == 0;
    queue_jobs_where(database, fmt::format("{} AND {}", has_facts_key, is_not_queued), key);
  }
  if (!has_damaged_key) return;
  // There is no telling whose facts those were, so every run that has none is queued.
  drop_facts_without_record(database);
  queue_jobs_where(database, fmt::format("started_at IS NOT NULL AND ended_at IS NOT NULL AND NOT EXISTS "
                                         "(SELECT 1 FROM facts WHERE {} AND facts.ended_at = runs.ended_at)",
                                         is_run_of("facts")));
}

void forget_mended_rows(Connection& database) {
  for (const DamagedRow& row : database.damage().rows())
    if (!is_still_damaged(database, row)) database.damage().forget(row);
}

}  // namespace

void check_rows(Connection& database) {
  database.query("SELECT * FROM runs", {}, [&](const Row& row) { read_run(database, row); });
  database.query("SELECT * FROM usages", {}, [&](const Row& row) { is_sound_usage(database, row); });
  database.query("SELECT * FROM facts", {}, [&](const Row& row) { read_facts(database, row); });
  database.transaction(Transaction::snapshot, [&] { check_job_rows(database); });
  check_for_missing_runs(database);
}

void check_for_missing_runs(Connection& database) {
  // An index would still know the rows of a zeroed page.
  if (database.engine() == Engine::postgres) database.run_script("SET enable_indexonlyscan = off");
  for (const DamagedRow& run : missing_runs(database, "1 = 1", {})) database.damage().note(run);
}

void Integrity::check(const std::stop_token& stop) {
  const auto reader = database_.connect_without_timeouts();
  reader->cancel_on(stop);
  reader->check_structure();
  check_rows(*reader);
  database_.damage().set_corruption("");
}

void Integrity::recheck() {
  database_.check_presence();
  forget_mended_rows(*database_.borrow());
}

void Integrity::mend_derived() {
  const Damage& known = database_.damage();
  const std::vector<DamagedRow> facts = known.rows(Kind::facts);
  if (!facts.empty()) database_.write_without_timeouts([&](Connection& to) { queue_facts_anew(to, facts); });
  if (!known.rows(Kind::job_row).empty() || !known.rows(Kind::totals).empty())
    database_.write_without_timeouts(mend_job_rows);
}

std::vector<std::string> Integrity::repair() {
  check({});
  forget_mended_rows(*database_.borrow());
  std::vector<std::string> given_up;
  if (loss_in(*database_.borrow())) given_up.emplace_back("all that the store held before it vanished");
  const std::vector<DamagedRow> rows = database_.damage().rows();
  std::ranges::transform(rows, std::back_inserter(given_up), &DamagedRow::title);
  if (given_up.empty()) return {};
  database_.write_without_timeouts([&](Connection& to) {
    drop_damaged_rows(to, rows);
    accept_loss(to);
  });
  recheck();
  return given_up;
}

void drop_damaged_rows(Connection& database, const std::vector<DamagedRow>& rows) {
  std::vector<DamagedRow> facts;
  for (const DamagedRow& row : rows) {
    if (row.kind == Kind::run || row.kind == Kind::usage || row.kind == Kind::facts)
      database.query(fmt::format("DELETE FROM {}", place_of(row.kind)), values_of(row.key));
    if (row.kind == Kind::run || row.kind == Kind::missing_run)
      queue_job(database, row.cluster, row.job, Urgency::for_alerts);
    if (row.kind == Kind::facts) facts.push_back(row);
  }
  queue_facts_anew(database, facts);
  drop_facts_without_record(database);
  // An export that was sent stays, so that the job is not sent twice if its record comes back.
  database.query(
      fmt::format("DELETE FROM exports WHERE state = 0 AND NOT EXISTS (SELECT 1 FROM runs WHERE {})",
                  is_run_of("exports")));
  mend_job_rows(database);
}

}  // namespace crossjack::sql
