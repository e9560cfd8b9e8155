#include <cmath>
#include <map>

#include "model/wire/facts_codec.h"
#include "store/sql/facts.h"
#include "store/sql/run_table.h"
#include "store/sql/schema.h"

// Facts of schema 6 lack their scheduler, and have the attempt's number as a fraction of the time of
// submission.

namespace crossjack::sql {
namespace {

constexpr std::size_t facts_moved_at_once = 10'000;

struct OldFacts {
  DamagedRow::Key place;  // In the old table.
  RunKey run;
  Timestamp ended_at = 0;
  std::string bytes;
  bool is_sound = false;  // Damaged facts are moved as they are, so that they are found and mended later.
};

std::vector<OldFacts> old_facts_after(Connection& database, const DamagedRow::Key& place) {
  std::vector<OldFacts> found;
  database.query(
      fmt::format("SELECT * FROM facts_6 WHERE (ended_at, raw_id, cluster, submitted_at) > (?, ?, ?, ?) "
                  "ORDER BY ended_at, raw_id, cluster, submitted_at LIMIT {}",
                  facts_moved_at_once),
      values_of(place), [&](const Row& row) {
        const Timestamp second = std::floor(row.number(3));
        const auto sound = read_facts(database, row);
        found.push_back(
            {key_in(row, {0, 1, 2, 3}),
             RunKey(row.bytes(2), row.bytes(1), second, std::lround((row.number(3) - second) * 0x1p20)),
             row.number(0), std::string(sound.value_or(row.bytes(4))), sound.has_value()});
      });
  return found;
}

// Under schema 6, the form of an id told the scheduler. So one record is read for each cluster and form.
class SchedulersByIdForm {
 public:
  const Dialect* find(Connection& database, const std::string& cluster, const std::string& raw_id) {
    std::string form = raw_id;
    std::erase_if(form, [](char c) { return c >= '0' && c <= '9'; });
    const Dialect*& known = known_.try_emplace({cluster, form}, &no_scheduler).first->second;
    if (!known->is_scheduler())
      for (const Run& run : runs_where(database, "raw_id = ? AND cluster = ? LIMIT 1", {raw_id, cluster}))
        known = run.scheduler;
    return known;
  }

 private:
  std::map<std::pair<std::string, std::string>, const Dialect*> known_;
};

std::string with_scheduler(std::string_view facts, const Dialect* scheduler) {
  std::string encoded;
  wire::decode_facts(facts,
                     [&](std::string_view old_origin, std::string_view node_list, const JobFacts& job) {
                       Origin origin = wire::decode_origin(old_origin);
                       origin.scheduler = scheduler;
                       encoded = wire::encode_facts(origin, node_list, job);
                     });
  return encoded;
}

}  // namespace

void move_facts_to_schema_7(Connection& database) {
  SchedulersByIdForm schedulers;
  BulkInsert insert(database, "INSERT INTO facts", "ON CONFLICT DO NOTHING");
  DamagedRow::Key place{-HUGE_VAL, std::string(), std::string(), 0.0};
  while (true) {
    std::vector<OldFacts> batch = old_facts_after(database, place);
    for (OldFacts& old : batch) {
      const auto& [cluster, raw_id, submitted_at, attempt] = old.run;
      if (old.is_sound)
        old.bytes = facts_with_checksum(with_scheduler(old.bytes, schedulers.find(database, cluster, raw_id)),
                                        old.run, old.ended_at);
      insert.add({old.ended_at, raw_id, cluster, submitted_at, count(attempt), Blob{old.bytes}});
    }
    if (batch.size() < facts_moved_at_once) break;
    place = batch.back().place;
  }
  insert.finish();
  database.run_script("DROP TABLE facts_6");
}

}  // namespace crossjack::sql
