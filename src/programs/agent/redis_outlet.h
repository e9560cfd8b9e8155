#pragma once

#include "base/net/site_key.h"
#include "model/live.h"
#include "programs/agent/network_process.h"

namespace crossjack {

// Writes to Redis from a thread of its own, so that a slow or absent Redis never holds up a sample.
class RedisOutlet {
 public:
  // Throws an Error if the address's authorities cannot be used.
  RedisOutlet(std::shared_ptr<NetworkProcess> process, const RedisAddress& address,
              std::optional<SiteKey> key);

  // Replaces an update that has not been written yet.
  void post(std::vector<LiveNode> nodes) { writer_.post(std::move(nodes)); }

  // 1 if the last write succeeded, and 0 if it failed; unknown before the first.
  Figure is_up() {
    if (const auto succeeded = writer_.take()) is_up_ = *succeeded ? 1 : 0;
    return is_up_;
  }

 private:
  Worker<std::vector<LiveNode>, bool> writer_;
  Figure is_up_;
};

}  // namespace crossjack
