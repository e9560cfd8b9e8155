#pragma once

#include "model/node_usage.h"
#include "store/sql/database.h"

namespace crossjack::sql {

// What agents have measured: the latest full snapshot of each job on each node. Each write queues the row of
// an ended job. With a damaged usage, readers leave out the job's other usages, which would pass for all of
// them.
class UsageTable {
 public:
  explicit UsageTable(Database& database) : database_(database) {}

  // Each replaces the snapshot that it supersedes. Ended usages are on disk for certain when this returns.
  void put(std::span<const NodeUsage> usages);
  std::optional<NodeUsage> find(const UsageKey& key);
  // In any cluster: the usages with this raw id or SLUID.
  std::vector<NodeUsage> named(const std::string& name);
  // Whether this process has found one of those damaged.
  [[nodiscard]] bool is_damaged(const std::string& name) const {
    return database_.damage().has_usage_named(name);
  }

  // Drops all timelines but the `kept` metrics' from up to `limit` usages that were last sampled before then.
  // Returns how many usages that was. No job's row is queued.
  std::size_t drop_timelines(Timestamp before, std::span<const Metric> kept, std::size_t limit);

 private:
  Database& database_;
};

inline constexpr const char* has_usage_key = "(job, cluster, node, boot_id, inode) = (?, ?, ?, ?, ?)";
// The columns that come before the snapshot: its key, its raw id, its last sample's time and how final it is.
std::vector<Value> index_values(const NodeUsage& usage);

// Of a row that begins with `usages.*`. Damage is noted.
bool is_sound_usage(Connection& database, const Row& row);

}  // namespace crossjack::sql
