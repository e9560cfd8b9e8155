#include "store/sql/check.h"

#include <algorithm>

#include "store/sql/facts.h"
#include "store/sql/listings.h"
#include "store/sql/runs.h"
#include "store/sql/totals.h"
#include "store/sql/usages.h"

namespace crossjack::sql {
namespace {

using Kind = DamagedRow::Kind;

// Where rows of one kind are, as it follows FROM, with the row's key as its values.
const char* place_of(Kind kind) {
  if (kind == Kind::run) return "runs WHERE (raw_id, cluster, submitted_at) = (?, ?, ?)";
  if (kind == Kind::usage) return "usages WHERE (job, cluster, node, boot_id, inode) = (?, ?, ?, ?, ?)";
  return "facts WHERE (ended_at, raw_id, cluster, submitted_at) = (?, ?, ?, ?)";
}

constexpr const char* listed_without_record =
    "FROM listings CROSS JOIN origins WHERE origins.origin = listings.origin AND parts = 0 AND NOT EXISTS "
    "(SELECT 1 FROM runs WHERE (runs.raw_id, runs.cluster) = (listings.raw_id, origins.cluster))";

// A listing that waits to be made anew may outlast its record, and a damaged one may name no job at all.
std::vector<DamagedRow> missing_runs(Connection& database, std::string_view condition,
                                     const std::vector<Value>& values) {
  std::vector<DamagedRow> missing;
  each_listing(database,
               fmt::format("number IN (SELECT number {} AND {}) AND NOT EXISTS "
                           "(SELECT 1 FROM unlisted WHERE unlisted.raw_id = listings.raw_id)",
                           listed_without_record, condition),
               values, [&](Listing&& job, std::int64_t /*origin*/) {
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
  if (damaged.kind == Kind::totals) return true;  // Only mending them tells.
  if (damaged.kind == Kind::missing_run)
    return !missing_runs(database, "raw_id = ? AND cluster = ?", key).empty();
  bool is_sound = true;
  if (damaged.kind == Kind::listing) {
    is_sound = database.integer("SELECT 1 FROM listings WHERE number = ?", key) == 0;
    each_listing(database, "number = ?", key, [&](Listing&&, std::int64_t) { is_sound = true; });
    return !is_sound;
  }
  database.query(fmt::format("SELECT * FROM {}", place_of(damaged.kind)), key, [&](const Row& row) {
    is_sound = damaged.kind == Kind::run     ? read_run(database, row).has_value()
               : damaged.kind == Kind::usage ? is_sound_usage(database, row)
                                             : read_facts(database, row).has_value();
  });
  return !is_sound;
}

void drop_facts_without_record(Connection& database) {
  database.query(fmt::format(
      "DELETE FROM facts WHERE NOT EXISTS (SELECT 1 FROM runs WHERE {} AND runs.ended_at = facts.ended_at)",
      is_run_of("facts")));
}

// Damaged facts stay until they are overwritten, so that no reader misses them without a word. If their key
// is damaged, that leaves some run without facts.
void queue_facts_anew(Connection& database, const std::vector<DamagedRow>& damaged) {
  constexpr const char* queue =
      "INSERT INTO changes (raw_id, cluster, submitted_at, ended_at) "
      "SELECT raw_id, cluster, submitted_at, ended_at FROM runs WHERE ended_at IS NOT NULL AND";
  const std::string of_run = "(ended_at, raw_id, cluster, submitted_at) = (?1, ?2, ?3, ?4)";
  bool has_damaged_key = false;
  for (const DamagedRow& facts : damaged) {
    const std::vector<Value> key = values_of(facts.key);
    has_damaged_key = has_damaged_key || database.integer("SELECT 1 FROM runs WHERE " + of_run, key) == 0;
    database.query(fmt::format("{0} {1} AND NOT EXISTS (SELECT 1 FROM changes WHERE {1})", queue, of_run),
                   key);
  }
  if (!has_damaged_key) return;
  drop_facts_without_record(database);
  database.query(fmt::format(
      "{} started_at IS NOT NULL AND NOT EXISTS (SELECT 1 FROM facts WHERE {} AND facts.ended_at = "
      "runs.ended_at)",
      queue, is_run_of("facts")));
}

}  // namespace

void check_rows(Connection& database) {
  database.query("SELECT * FROM runs", {}, [&](const Row& row) { read_run(database, row); });
  database.query("SELECT * FROM usages", {}, [&](const Row& row) { is_sound_usage(database, row); });
  database.query("SELECT * FROM facts", {}, [&](const Row& row) { read_facts(database, row); });
  database.transaction(Transaction::snapshot, [&] { check_listings(database); });
  check_for_missing_runs(database);
}

void check_for_missing_runs(Connection& database) {
  // An index would still know the rows of a zeroed page.
  if (database.engine() == Engine::postgres) database.run_script("SET enable_indexonlyscan = off");
  for (const DamagedRow& run : missing_runs(database, "1 = 1", {})) database.damage().note(run);
}

void recheck_rows(Connection& database) {
  for (const DamagedRow& row : database.damage().rows())
    if (!is_still_damaged(database, row)) database.damage().forget(row);
}

bool has_derived_damage(const Damage& damage) {
  return std::ranges::any_of(damage.rows(), [](const DamagedRow& row) {
    return row.kind == Kind::facts || row.kind == Kind::listing || row.kind == Kind::totals;
  });
}

void mend_derived_rows(Connection& database) {
  const Damage& damage = database.damage();
  queue_facts_anew(database, damage.rows(Kind::facts));
  if (!damage.rows(Kind::listing).empty() || !damage.rows(Kind::totals).empty()) mend_listings(database);
}

void drop_damaged_rows(Connection& database, const std::vector<DamagedRow>& rows) {
  std::vector<DamagedRow> facts;
  for (const DamagedRow& row : rows) {
    if (row.kind == Kind::run || row.kind == Kind::usage || row.kind == Kind::facts)
      database.query(fmt::format("DELETE FROM {}", place_of(row.kind)), values_of(row.key));
    if (row.kind == Kind::run || row.kind == Kind::missing_run)
      database.query("INSERT INTO unlisted (raw_id, cluster, due_at) VALUES (?, ?, 0)",
                     {row.job, row.cluster});
    if (row.kind == Kind::facts) facts.push_back(row);
  }
  queue_facts_anew(database, facts);
  drop_facts_without_record(database);
  // An export that was sent stays, so that the job is not sent twice if its record comes back.
  database.query(
      fmt::format("DELETE FROM exports WHERE state = 0 AND NOT EXISTS (SELECT 1 FROM runs WHERE {})",
                  is_run_of("exports")));
  mend_listings(database);
}

}  // namespace crossjack::sql
