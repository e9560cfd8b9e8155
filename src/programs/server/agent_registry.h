#pragma once

#include <deque>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "analysis/live/live.h"
#include "model/job.h"
#include "model/wire/message.h"
#include "output/json/node_json.h"
#include "programs/server/relay.h"
#include "store/sql/watch_table.h"

namespace crossjack {

// An agent that has said nothing for this long is silent.
constexpr Seconds silence_after(Seconds interval) { return 3 * interval + 5; }

// Knows the agents: which messages are new, how far off their clocks are, and when they were watching.
// Safe to share between threads.
class AgentRegistry {
 public:
  AgentRegistry(sql::WatchTable& watches, sql::PeerTable& peers);

  // What agents must quote. A message to another server, or from before this one started, cannot have it.
  [[nodiscard]] const std::string& challenge() const { return challenge_; }

  // For a message not seen before, what to add to the agent's times to get ours.
  std::optional<Seconds> admit(const wire::Message& message, Timestamp now);
  // Call it once the message's usages are stored.
  void record(const wire::Message& message, Seconds clock_offset, Timestamp now);

  // Without a cluster, by any agent of that node.
  Watch watch_of(const std::optional<std::string>& cluster, const std::string& node, Span during,
                 Timestamp now);
  Heard heard_from(const std::string& cluster, const std::string& node, Timestamp now);
  std::vector<views::AgentState> agents(Timestamp now);

  // Agents repeat their spans, so these need to reach the store only now and then.
  void store_watches();
  // From one thread, often, where the store is shared. Tells it what agents have said here, and learns what
  // they have said to other servers.
  void share(Timestamp now);

 private:
  struct Sender {
    std::uint64_t sequence = 0;
    std::deque<Seconds> delays;  // From sending to receiving, by the two clocks.
  };
  struct Node {
    views::AgentState state;
    Timestamp silent_at = 0;
    std::map<Timestamp, Span> spans;  // By their start on the agent's clock.
    bool stored = true;
  };

  void note_status(const wire::NodeStatus& status, Seconds clock_offset, Timestamp heard_at, bool is_direct);

  sql::WatchTable& watches_;
  sql::PeerTable& peers_;
  Relay relay_;
  Timestamp shared_at_ = 0;
  std::string challenge_;
  std::mutex mutex_;
  std::map<std::string, Sender> senders_;
  std::map<std::pair<std::string, std::string>, Node> nodes_;  // By short name and cluster.
};

}  // namespace crossjack
