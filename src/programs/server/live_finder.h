#pragma once

#include <atomic>
#include <mutex>

#include "programs/server/access.h"
#include "programs/server/scheduler_poller.h"
#include "programs/server/usage_ingest.h"
#include "store/redis/live_board.h"
#include "store/sql/run_table.h"

namespace crossjack {

// Puts the live view together, of the jobs that a viewer may see and no others. An empty cluster means any.
// Safe to share between threads.
class LiveFinder {
 public:
  LiveFinder(sql::RunTable& runs, sql::PeerTable& peers, UsageIngest& ingest, AgentRegistry& agents,
             SchedulerPoller& poller, const std::optional<RedisAddress>& redis, const SiteKey& key);

  // A job, or the running parts of one. Throws a Refusal if there are none.
  LiveView job(const Viewer& viewer, const std::string& cluster, const std::string& id, LiveDetail detail,
               Timestamp now);
  // With a user, only that one's.
  LiveView list(const Viewer& viewer, const std::string& cluster, const std::string& user, LiveDetail detail,
                Timestamp now);
  // For the server's own metrics, so without their nodes; it asks neither Slurm nor Redis.
  std::vector<LiveJob> all(Timestamp now);

  // From one thread. Throws an Error if Redis cannot be read, and requests then do without it.
  void check_redis();

 private:
  // Of the job with this raw id; with none, of all.
  std::vector<LiveNode> nodes_anywhere(const std::string& raw_id, bool with_processes, Timestamp now);
  void add_from_other_servers(LiveNodesByRawId& nodes, const std::vector<Run>& records, Timestamp now);
  bool is_left_behind(const LiveNode& node, Timestamp now);
  void add_from_redis(LiveNodesByRawId& nodes, const std::vector<Run>& records,
                      std::vector<std::string>& notes);
  std::vector<LiveJob> join(const std::vector<Run>& records, LiveNodesByRawId& nodes, Timestamp now);
  std::vector<Run> running_parts(const Viewer& viewer, const std::string& cluster, const std::string& id,
                                 Timestamp now, std::optional<JobState>& state);

  sql::RunTable& runs_;
  sql::PeerTable& peers_;
  UsageIngest& ingest_;
  AgentRegistry& agents_;
  SchedulerPoller& poller_;
  std::mutex board_mutex_;
  std::optional<LiveBoard> board_;
  std::optional<LiveBoard> checker_;  // A connection of its own, so that no request waits for a check.
  std::atomic<bool> redis_works_ = true;
};

}  // namespace crossjack
