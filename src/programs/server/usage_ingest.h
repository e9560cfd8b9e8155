#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "analysis/live/live.h"
#include "model/job.h"
#include "programs/server/agent_registry.h"
#include "store/sql/store.h"

namespace crossjack {

// Keeps what agents send. Whole copies go to the store. Routine summaries stay in memory, where they
// extend the timeline of the last stored copy, until the next copy comes or the node goes silent.
// Safe to share between threads.
class UsageIngest {
 public:
  explicit UsageIngest(Store& store) : store_(store) {}

  // On return, every finished job in the message is stored. Throws an Error otherwise: a UsageError if
  // the message is at fault.
  void receive(const wire::Message& message, Seconds clock_offset, Timestamp now);

  // The newest of each usage with this raw id or SLUID, timelines included.
  std::vector<NodeUsage> usages_named(const std::string& name);

  // Of the job with this raw id; with none, of all.
  std::vector<LiveNode> live_nodes(const std::string& raw_id, bool with_processes);

  // Moves to the store what has not been heard of for some intervals by `now`.
  void store_silent(Timestamp now);

 private:
  struct Arrival {
    Seconds interval = 0;  // The agent's.
    Timestamp silent_at = 0;
  };
  struct Live {
    // Encoded, which is a tenth of the size, and shared, so that a view of all jobs need not copy it.
    std::shared_ptr<const std::string> summary;
    Timelines tail;  // Since the stored copy.
    std::string raw_id;
    Seconds clock_offset = 0;
    Arrival arrival;
  };
  using LiveByKey = std::map<UsageKey, Live>;

  Live* find(const UsageKey& key);
  Live& hold(const NodeUsage& usage, std::string summary, const Arrival& arrival);
  void hold_stored(const NodeUsage& usage, const Arrival& arrival);
  void release(const UsageKey& key);
  void take_copies(const std::vector<NodeUsage>& copies, const Arrival& arrival);
  void take_summary(const std::string& bytes, const NodeUsage& usage, const Arrival& arrival);
  static NodeUsage whole(const Live& live, std::optional<NodeUsage> stored);

  Store& store_;
  std::mutex mutex_;
  std::map<std::string, LiveByKey> live_;        // By the key's job.
  std::map<std::string, std::string> sluid_of_;  // By raw id.
};

}  // namespace crossjack
