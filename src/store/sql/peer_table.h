#pragma once

#include "model/node_usage.h"
#include "model/spans.h"
#include "store/sql/database.h"

namespace crossjack {

// An agent's latest status, as the server that received it shares it with the other servers.
struct PeerStatus {
  std::string cluster;
  std::string node;
  Timestamp heard_at = 0;
  Seconds clock_offset = 0;
  std::string status;  // An encoded message that holds only the status.
};

// The latest usage of one job on one node, as the server that received it shares it.
struct PeerUsage {
  NodeUsage usage;  // Without timelines.
  Seconds interval = 0;
  Timestamp silent_at = 0;
};

}  // namespace crossjack

namespace crossjack::sql {

// What the servers of one site tell each other. A crash of the database loses it, but agents soon send more.
class PeerTable {
 public:
  explicit PeerTable(Database& database) : database_(database) {}

  // Only a store that several servers can share has this table. Without it, make none of the other calls.
  [[nodiscard]] bool exists() const { return database_.is_shared(); }

  // The latest sample wins.
  void put(std::span<const PeerStatus> agents, std::span<const PeerUsage> usages);
  std::vector<PeerStatus> statuses_since(Timestamp heard_at);
  // In any cluster: the usages with one of these raw ids or SLUIDs.
  std::vector<PeerUsage> usages_named(std::span<const std::string> names);
  void each_usage(Span silent_at, const std::function<void(PeerUsage&&)>& visit);
  void drop(Timestamp agents_heard_by, Timestamp usages_silent_by);

 private:
  Database& database_;
};

}  // namespace crossjack::sql
