#include "store/sql/export_table.h"

#include <fmt/core.h>

#include "base/text.h"
#include "store/sql/cursors.h"
#include "store/sql/run_table.h"

namespace crossjack::sql {
namespace {

Value stored(ExportState state) { return static_cast<std::int64_t>(state); }
Value unless_empty(std::string_view text) { return text.empty() ? Value() : Value(text); }

// The column of the document begins with this until a replacement has been sent.
constexpr std::string_view replacement_mark = "again ";

std::optional<std::string> selection_for(Connection& database, const std::string& destination) {
  std::optional<std::string> known;
  database.query("SELECT selection FROM destinations WHERE name = ?", {destination},
                 [&](const Row& row) { known = row.bytes(0); });
  return known;
}

// Nothing for a destination that is new.
Figure start_of_earlier_export(Connection& database, const std::string& destination) {
  const auto end_of = [&](std::string_view which, std::string_view states) {
    Figure time;
    database.query(fmt::format("SELECT {}(ended_at) FROM exports CROSS JOIN runs WHERE {} "
                               "AND destination = ? AND state {} ?",
                               which, is_run_of("exports"), states),
                   {destination, stored(ExportState::left_out)},
                   [&](const Row& row) { time = row.figure(0); });
    return time;
  };
  if (const Figure first_due = end_of("min", "!=")) return first_due;
  // It has had no run yet, but is owed those that ended while the server was stopped for the upgrade.
  const Figure last_left_out = end_of("max", "=");
  return last_left_out ? Figure(*last_left_out + 1) : std::nullopt;
}

void reopen_exports(Connection& database, const std::string& destination, ExportState state) {
  database.query(
      "UPDATE exports SET state = ?, document = coalesce(?, document) WHERE destination = ? AND state = ?",
      {stored(ExportState::waiting), unless_empty(state == ExportState::sent ? replacement_mark : ""),
       destination, stored(state)});
}

void open_export(Connection& database, const std::string& destination, const std::string& selection) {
  const auto known = selection_for(database, destination);
  if (known == selection) return;
  database.query("INSERT INTO destinations VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET selection = ?2",
                 {destination, selection});
  if (known) return reopen_exports(database, destination, ExportState::left_out);
  database.query(
      "INSERT INTO exports (destination, raw_id, cluster, submitted_at, attempt) "
      "SELECT ?, raw_id, cluster, submitted_at, attempt FROM runs WHERE ended_at IS NOT NULL",
      {destination});
}

void put_export(Connection& database, ExportItem& item) {
  // A file without JobIDRaw stores an array's task under another raw id than sacct does.
  database.query(
      "SELECT 1 FROM exports WHERE destination = (SELECT destination FROM exports WHERE number = ?1) "
      "AND document_id = ?2 AND number != ?1",
      {item.number, item.document_id}, [&](const Row& /*row*/) { item.state = ExportState::left_out; });
  if (item.state == ExportState::left_out) item.document_id.clear();
  if (item.state != ExportState::waiting) item.document.clear();
  const std::string document =
      std::string(item.replaces && item.state != ExportState::sent ? replacement_mark : "") + item.document;
  database.query("UPDATE exports SET (state, document_id, document) = (?, ?, ?) WHERE number = ?",
                 {stored(item.state), unless_empty(item.document_id), unless_empty(document), item.number});
}

}  // namespace

Timestamp ExportTable::set_up(const std::string& destination, Timestamp now) {
  const std::string name = "export start " + destination;
  if (const Figure known = read_cursor(*database_.borrow(), name)) return *known;
  Timestamp start = std::min(
      now, start_of_earlier_export(*database_.connect_without_timeouts(), destination).value_or(now));
  // Another server may be doing the same, and the first one's start holds.
  const auto keep_first = [&](Connection& to) {
    to.query("INSERT INTO cursors VALUES (?, ?) ON CONFLICT (name) DO NOTHING", {name, start});
    start = read_cursor(to, name).value_or(start);
  };
  database_.write(keep_first, Transaction::durable_write);
  return start;
}

void ExportTable::open(const std::string& destination, const std::string& selection) {
  if (selection_for(*database_.borrow(), destination) == selection) return;
  database_.write_without_timeouts([&](Connection& to) { open_export(to, destination, selection); });
}

std::vector<ExportItem> ExportTable::due(const std::string& destination, std::int64_t after,
                                         Timestamp ended_by, std::size_t limit) {
  const Loan reader = database_.borrow();
  Connection& database = *reader;
  const std::string statement = fmt::format(
      "SELECT runs.*, number, document_id, document FROM exports {} CROSS JOIN runs WHERE {} "
      "AND destination = ? AND state = ? AND number > ? AND ended_at <= ? ORDER BY number LIMIT ?",
      database.pick("INDEXED BY exports_by_state", ""), is_run_of("exports"));
  std::vector<ExportItem> items;
  // A damaged run goes on waiting, and the next takes its place.
  for (std::size_t wanted = limit, rows = limit; rows == wanted && items.size() < limit;) {
    wanted = limit - items.size();
    rows = 0;
    database.query(
        statement, {destination, stored(ExportState::waiting), after, ended_by, sql::count(wanted)},
        [&](const Row& row) {
          ++rows;
          after = row.integer(columns_of_runs);
          const std::string_view document = row.bytes(columns_of_runs + 2);
          const auto replacement = after_prefix(document, replacement_mark);
          if (auto run = read_run(database, row))
            items.push_back({after, std::move(*run), ExportState::waiting,
                             std::string(row.bytes(columns_of_runs + 1)),
                             std::string(replacement.value_or(document)), replacement.has_value()});
        });
  }
  return items;
}

void ExportTable::put(std::span<ExportItem> items) {
  const auto put_all = [&](Connection& to) {
    for (ExportItem& item : items) put_export(to, item);
  };
  database_.write(put_all, Transaction::durable_write);
}

void ExportTable::reopen(const std::string& destination, ExportState state) {
  database_.write_without_timeouts([&](Connection& to) { reopen_exports(to, destination, state); });
}

std::size_t ExportTable::count(const std::string& destination, ExportState state) {
  return static_cast<std::size_t>(database_.borrow()->integer(
      "SELECT count(*) FROM exports WHERE destination = ? AND state = ?", {destination, stored(state)}));
}

}  // namespace crossjack::sql
