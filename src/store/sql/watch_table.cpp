#include "store/sql/watch_table.h"

#include <map>

namespace crossjack::sql {

void WatchTable::put(std::span<const WatchRecord> watches) {
  // PostgreSQL lets a statement change a row only once.
  std::map<std::tuple<std::string_view, std::string_view, Timestamp>, Span> longest;
  for (const WatchRecord& watch : watches) {
    Span& span = longest.try_emplace({watch.node, watch.cluster, watch.began}, watch.span).first->second;
    span.to = std::max(span.to, watch.span.to);
  }
  database_.write([&](Connection& to) {
    BulkInsert insert(to, "INSERT INTO watches",
                      "ON CONFLICT (node, cluster, began) DO UPDATE SET span_to = excluded.span_to "
                      "WHERE excluded.span_to > watches.span_to");
    for (const auto& [key, span] : longest)
      insert.add({std::get<0>(key), std::get<1>(key), std::get<2>(key), span.from, span.to});
    insert.finish();
  });
}

std::vector<WatchRecord> WatchTable::of_node(const std::string& node, Span during) {
  std::vector<WatchRecord> found;
  database_.borrow()->query(
      "SELECT cluster, began, span_from, span_to FROM watches "
      "WHERE node = ? AND span_to >= ? AND span_from <= ?",
      {node, during.from, during.to}, [&](const Row& row) {
        found.push_back({std::string(row.bytes(0)), node, row.number(1), {row.number(2), row.number(3)}});
      });
  return found;
}

}  // namespace crossjack::sql
