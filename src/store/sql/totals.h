#pragma once

#include <map>
#include <set>

#include "model/job_row.h"
#include "model/spans.h"
#include "store/sql/sql.h"

// Daily totals by origin. An origin is a cluster, an account on a cluster, or a user of such an account.

namespace crossjack {

enum class Level { cluster, account, user };

// Whose jobs. Empty members do not narrow them.
struct JobScope {
  std::string cluster;
  std::string user;
  std::string account;
  // Only this owner's jobs and those of these accounts.
  std::optional<Owner> owner;
  std::vector<std::string> or_accounts;
};

}  // namespace crossjack

namespace crossjack::sql {

// Level, cluster, account, user and uid, as in the table of origins.
using OriginName = std::tuple<std::int64_t, std::string, std::string, std::string, std::int64_t>;

// Gathers one transaction's changes to the totals.
class TotalsWriter {
 public:
  explicit TotalsWriter(Connection& database) : database_(database) {}

  std::int64_t origin_of(const JobRow& job) { return origins_of(job).back(); }
  void add(const JobRow& job, int sign);
  // For making some origins' totals anew.
  void clear(const OriginName& origin);
  void add_to(const std::set<OriginName>& origins, const JobRow& job);
  void finish();

 private:
  using Origins = std::array<std::int64_t, 3>;  // By level.

  const Origins& origins_of(const JobRow& job);
  void add(std::span<const std::int64_t> origins, const JobRow& job, int sign);

  Connection& database_;
  std::map<std::tuple<std::string, std::string, std::string, std::int64_t>, Origins> origins_;
  std::map<std::pair<std::int64_t, std::int64_t>, std::array<std::int64_t, all_amounts.size()>> changes_;
};

// Compares the totals with the job rows. It keeps only a weighted sum of each origin's days and amounts.
class TotalsCheck {
 public:
  void add(const JobRow& job, std::int64_t origin);
  [[nodiscard]] std::set<OriginName> wrong_origins(Connection& database) const;

 private:
  std::map<std::int64_t, std::uint64_t> listed_;  // By a user's origin.
};

// A condition on the table of origins. It appends the values that it needs, which point into `scope`.
std::string within(const Connection& database, const JobScope& scope, Level level,
                   std::vector<Value>& values);

Overview read_overview(Connection& database, const JobScope& scope, Span period, Level groups);

}  // namespace crossjack::sql
