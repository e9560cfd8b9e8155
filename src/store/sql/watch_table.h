#pragma once

#include "model/spans.h"
#include "store/sql/database.h"

namespace crossjack {

struct WatchRecord {
  std::string cluster;
  std::string node;
  Timestamp began = 0;  // By the agent's clock; it names the record while its span grows.
  Span span;
};

}  // namespace crossjack

namespace crossjack::sql {

// When each node's agent was watching, which tells an unused node from an unknown one.
class WatchTable {
 public:
  explicit WatchTable(Database& database) : database_(database) {}

  // A span only grows.
  void put(std::span<const WatchRecord> watches);
  std::vector<WatchRecord> of_node(const std::string& node, Span during);

 private:
  Database& database_;
};

}  // namespace crossjack::sql
