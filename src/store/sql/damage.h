#pragma once

#include <map>
#include <mutex>
#include <variant>

#include "store/sql/owner.h"

namespace crossjack::sql {

// A row that readers leave out. The names are those of its columns, which may be damaged too.
struct DamagedRow {
  enum class Kind { run, missing_run, usage, facts, job_row, totals };
  using Key = std::vector<std::variant<std::monostate, std::int64_t, double, std::string>>;

  Kind kind = Kind::run;
  Key key;  // Its table's primary key.
  std::string cluster;
  std::string job;     // A raw id, or a usage's SLUID.
  std::string raw_id;  // Of a usage that has a SLUID.
  std::string node;
  std::string group_id;
  std::string account;
  Owner owner;

  // As in "the record of job 7 on alder".
  [[nodiscard]] std::string title() const;
};

// What this process has found wrong with one database. Safe to share between threads.
class Damage {
 public:
  // The first time, it is logged too.
  void note(const DamagedRow& row);
  void forget(const DamagedRow& row);
  [[nodiscard]] std::vector<DamagedRow> rows() const;
  [[nodiscard]] std::vector<DamagedRow> rows(DamagedRow::Kind kind) const;
  [[nodiscard]] bool has(DamagedRow::Kind kind, const DamagedRow::Key& key) const;
  [[nodiscard]] bool has_usage_named(const std::string& name) const;

  // Each takes a whole message, or an empty one if all is well again.
  void set_corruption(std::string message);
  void set_loss(std::string message);

  [[nodiscard]] bool is_lost() const;

  // Names the worst damage, and after a semicolon how to mend it.
  [[nodiscard]] std::optional<std::string> message() const;

 private:
  mutable std::mutex mutex_;
  std::map<std::pair<DamagedRow::Kind, DamagedRow::Key>, DamagedRow> rows_;
  std::string corruption_;
  std::string loss_;
};

}  // namespace crossjack::sql
