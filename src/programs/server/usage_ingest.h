#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "analysis/live/live.h"
#include "model/job.h"
#include "programs/server/agent_registry.h"
#include "store/sql/usage_table.h"

namespace crossjack {

// Keeps what agents send. Full snapshots go to the store. Brief snapshots stay in memory, where they
// extend the timelines of the last full one, until the next full one comes or the node goes silent.
// Safe to share between threads.
class UsageIngest {
 public:
  explicit UsageIngest(sql::UsageTable& usages) : usages_(usages) {}

  // On return, every finished job in the message is stored. Throws an Error otherwise: a UsageError if
  // the message is at fault.
  void receive(const wire::Message& message, Seconds clock_offset, Timestamp now);

  // The newest of each usage with this raw id or SLUID, timelines included.
  std::vector<NodeUsage> usages_named(const std::string& name);

  // Whether a stored usage with this raw id or SLUID has been found damaged.
  [[nodiscard]] bool is_damaged(const std::string& name) const { return usages_.is_damaged(name); }

  // Of the job with this raw id; with none, of all.
  std::vector<LiveNode> live_nodes(const std::string& raw_id, bool with_processes);

  // Moves to the store the usages whose agents have been silent for some intervals by `now`.
  void store_silent(Timestamp now);

 private:
  struct Arrival {
    Seconds interval = 0;  // The agent's.
    Timestamp silent_at = 0;
  };
  struct Live {
    // Encoded, which is a tenth of the size, and shared, so that a view of all jobs need not copy it.
    std::shared_ptr<const std::string> brief;
    Timelines tail;  // Since the stored full snapshot.
    std::string raw_id;
    Seconds clock_offset = 0;
    Arrival arrival;
  };
  using LiveByKey = std::map<UsageKey, Live>;

  Live* find(const UsageKey& key);
  Live& keep_live(const NodeUsage& usage, std::string brief, const Arrival& arrival);
  void keep_live_from_stored(const NodeUsage& usage, const Arrival& arrival);
  void forget(const UsageKey& key);
  void take_full_snapshots(const std::vector<NodeUsage>& snapshots, const Arrival& arrival);
  void take_brief_snapshot(const std::string& bytes, const NodeUsage& usage, const Arrival& arrival);
  static NodeUsage merged_with_stored(const Live& live, std::optional<NodeUsage> stored);

  sql::UsageTable& usages_;
  std::mutex mutex_;
  std::map<std::string, LiveByKey> live_;        // By the key's job.
  std::map<std::string, std::string> sluid_of_;  // By raw id.
};

}  // namespace crossjack
