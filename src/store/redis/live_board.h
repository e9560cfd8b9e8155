#pragma once

#include <functional>
#include <optional>
#include <set>

#include "base/net/site_key.h"
#include "model/live.h"
#include "store/redis/redis.h"

namespace crossjack {

// Live usage in Redis, laid out as docs/admins/redis.md says. For one thread at a time. Failures throw an
// Error.
class LiveBoard {
 public:
  // With a key, what it writes is signed, and what it reads must be.
  LiveBoard(RedisAddress address, std::optional<SiteKey> key)
      : redis_(std::move(address)), key_(std::move(key)) {}

  // All that this agent's jobs use. What it wrote before of any others is taken away.
  // `run` takes the commands to Redis, since the process that has the key makes no connections.
  void write(const std::vector<LiveNode>& nodes, Timestamp now,
             const std::function<void(std::vector<Redis::Command>)>& run);

  // The raw ids of a user's jobs, or of all.
  std::vector<std::string> jobs_of(const std::string& cluster, std::optional<std::uint32_t> uid,
                                   Timestamp now);
  // An entry that is damaged or forged is logged and left out.
  std::vector<LiveNode> read(const std::string& cluster, const std::vector<std::string>& raw_ids);

  // Tries the commands that an agent or a reader needs, and leaves nothing behind.
  void check(bool as_writer);

 private:
  [[nodiscard]] std::string entry_of(const LiveNode& node) const;
  [[nodiscard]] LiveNode node_in(std::string_view entry) const;

  Redis redis_;
  std::optional<SiteKey> key_;
  std::set<std::pair<std::string, std::string>> written_;  // Keys and fields.
};

}  // namespace crossjack
