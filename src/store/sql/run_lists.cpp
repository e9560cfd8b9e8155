#include <fmt/core.h>

#include <utility>

#include "base/text.h"
#include "store/sql/run_table.h"

// The part of RunTable that lists runs by owner and period.

namespace crossjack::sql {
namespace {

Run placeholder_for(const Row& row) {
  Run run;
  run.raw_id = row.bytes(0);
  run.cluster = row.bytes(1);
  run.submitted_at = row.number(2);
  run.attempt.number = static_cast<std::uint32_t>(row.integer(columns_of_runs - 1));
  run.id = row.bytes(3);
  return run;
}

// No run that has ended since the period's start was submitted before this.
Timestamp first_submission_in(Connection& database, Span period) {
  Timestamp first = period.from;
  database.query("SELECT min(first_submitted_at) FROM end_days WHERE day >= ?", {day_of(period.from)},
                 [&](const Row& row) { first = std::min(first, row.figure(0).value_or(first)); });
  return first;
}

using Bind = std::function<std::string(Value)>;

// As in Owner::owns, one of these must hold for a run to be listed.
std::vector<std::string> conditions_of_owner(const Connection& database, const RunFilter& filter,
                                             const Bind& bind) {
  constexpr std::size_t most_accounts_apart = 20;  // Each takes a term of a UNION, and SQLite allows 500.
  if (!filter.owner) return {"1 = 1"};
  std::vector<std::string> conditions;
  const std::string same_uid = filter.owner->uid ? "uid = " + bind(nullable(filter.owner->uid)) : "";
  if (filter.owner->uid) conditions.push_back(same_uid);
  if (!filter.owner->name.empty())
    conditions.push_back("user_name = " + bind(filter.owner->name) +
                         (filter.owner->uid ? " AND coalesce(" + same_uid + ", 1 = 1)" : ""));
  if (filter.or_accounts.size() > most_accounts_apart) {
    conditions.push_back(is_one_of(database, "account", filter.or_accounts));
  } else {
    for (const std::string& account : filter.or_accounts) conditions.push_back("account = " + bind(account));
  }
  return conditions;
}

}  // namespace

// With OR, an engine would fetch and sort all of a user's history. So each condition has a search of its own,
// which reads the newest runs off one index, and a UNION joins those.
std::vector<Run> RunTable::list_runs(const RunFilter& filter) {
  const Loan reader = database_.borrow();
  Connection& database = *reader;
  std::vector<Value> values{count(filter.limit), count(filter.offset), count(filter.limit + filter.offset)};
  const Bind bind = [&](Value value) {
    values.push_back(value);
    return fmt::format("?{}", values.size());
  };
  const auto visible = conditions_of_owner(database, filter, bind);
  if (visible.empty()) return {};
  std::string wanted = filter.only_started ? " AND started_at IS NOT NULL" : "";
  for (const auto& [column, name] :
       {std::pair("cluster", &filter.cluster), std::pair("user_name", &filter.user),
        std::pair("account", &filter.account)})
    if (!name->empty()) wanted += fmt::format(" AND {} = {}", column, bind(*name));
  const std::string order = fmt::format(
      "ORDER BY submitted_at DESC, {} DESC, length(raw_id) DESC, raw_id DESC, cluster, attempt DESC",
      database.pick("CAST(raw_id AS INTEGER)",
                    "coalesce(substring(encode(raw_id, 'escape'), '^[0-9]+')::numeric, 0)"));
  std::vector<std::string> searches;
  const auto search = [&](std::string_view index, const std::string& condition) {
    searches.push_back(fmt::format(
        "SELECT * FROM (SELECT raw_id, cluster, submitted_at, attempt FROM runs {} WHERE {}{} {} LIMIT ?3) AS part",
        index, condition, wanted, order));
  };
  if (filter.period) {
    const std::string first = bind(first_submission_in(database, *filter.period));
    wanted += " AND submitted_at <= " + bind(filter.period->to);
    search(database.pick("INDEXED BY runs_open", ""),
           fmt::format("ended_at IS NULL AND submitted_at < {} AND ({})", first, join(visible, " OR ")));
    wanted += fmt::format(" AND submitted_at >= {} AND (ended_at IS NULL OR ended_at >= {})", first,
                          bind(filter.period->from));
  }
  for (const std::string& condition : visible) search("", condition);
  std::vector<Run> runs;
  database.query(fmt::format("SELECT * FROM (SELECT runs.* FROM (SELECT * FROM ({1}) AS found {2} "
                             "LIMIT ?1 OFFSET ?2) AS page CROSS JOIN runs WHERE {0}) AS records {2}",
                             is_run_of("page"), join(searches, " UNION "), order),
                 values, [&](const Row& row) {
                   auto run = read_run(database, row);
                   runs.push_back(run ? std::move(*run) : placeholder_for(row));
                 });
  return runs;
}

void RunTable::each_run(Span period, const std::function<void(const Run&)>& visit) {
  RunFilter page{.limit = 20'000};
  for (bool is_full = true; is_full;) {
    page.period = period;
    const std::vector<Run> runs = list_runs(page);
    for (const Run& run : runs) {
      visit(run);
      // An offset from the newest job would make each page slower than the last. So the next page begins at
      // this run's time of submission, and skips only the runs of that time that have been visited.
      page.offset = run.submitted_at == period.to ? page.offset + 1 : 1;
      period.to = run.submitted_at;
    }
    is_full = runs.size() == page.limit;
  }
}

}  // namespace crossjack::sql
