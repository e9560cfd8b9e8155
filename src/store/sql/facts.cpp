#include "store/sql/facts.h"

#include "model/wire/facts_codec.h"
#include "store/sql/checksum.h"

namespace crossjack::sql {
namespace {

// For facts without a checksum. Damaged ones would make a reader refuse their whole page.
bool are_readable(std::string_view facts) {
  try {
    wire::decode_facts(facts, [](std::string_view origin, std::string_view /*node_list*/,
                                 const JobFacts& /*job*/) { wire::decode_origin(origin); });
    return true;
  } catch (const Error&) {
    return false;
  }
}

// A first attempt adds nothing to the checksum, which is then the same as under schema 6.
std::vector<Value> with_attempt(std::vector<Value> key, std::int64_t attempt) {
  if (attempt != 0) key.emplace_back(attempt);
  return key;
}

}  // namespace

std::string facts_with_checksum(std::string_view facts, const RunKey& run, Timestamp ended_at) {
  const auto& [cluster, raw_id, submitted_at, attempt] = run;
  return with_checksum(facts, with_attempt({ended_at, raw_id, cluster, submitted_at}, attempt));
}

void put_facts(Connection& database, const RunFacts& run) {
  if (!run.ended_at) return;
  const auto& [cluster, raw_id, submitted_at, attempt] = run.key;
  const std::string facts = wire::encode_facts(run.origin, run.node_list, run.figures);
  database.query(
      "INSERT INTO facts SELECT ended_at, raw_id, cluster, submitted_at, attempt, ? FROM runs "
      "WHERE (raw_id, cluster, submitted_at, attempt, ended_at) = (?, ?, ?, ?, ?) "
      "ON CONFLICT (ended_at, raw_id, cluster, submitted_at, attempt) DO UPDATE SET facts = excluded.facts "
      "WHERE facts.facts != excluded.facts",
      {Blob{facts_with_checksum(facts, run.key, *run.ended_at)}, raw_id, cluster, submitted_at,
       count(attempt), *run.ended_at});
}

std::optional<std::string_view> read_facts(Connection& database, const Row& row) {
  // A backup of schema 6 has no column for the attempt, which then reads as zero.
  const bool has_attempt = row.figure(4).has_value();
  const std::string_view stored = row.bytes(has_attempt ? 5 : 4);
  const auto facts = verified(
      stored, with_attempt({row.number(0), row.bytes(1), row.bytes(2), row.number(3)}, row.integer(4)));
  if (facts && (facts->has_checksum || are_readable(facts->message))) return facts->message;
  DamagedRow::Key key = has_attempt ? key_in(row, {0, 1, 2, 3, 4}) : key_in(row, {0, 1, 2, 3});
  if (!has_attempt) key.emplace_back(std::int64_t{0});
  database.damage().note({.kind = DamagedRow::Kind::facts,
                          .key = std::move(key),
                          .cluster = std::string(row.bytes(2)),
                          .job = std::string(row.bytes(1))});
  return std::nullopt;
}

}  // namespace crossjack::sql
