#pragma once

#include "base/os/clock.h"
#include "base/os/threads.h"
#include "store/redis/live_board.h"

namespace crossjack {

// Writes to Redis from a thread of its own, so that a slow or absent Redis never holds up a sample.
class RedisOutlet {
 public:
  explicit RedisOutlet(LiveBoard board)
      : writer_({"write to Redis"}, [board = std::make_shared<LiveBoard>(std::move(board)),
                                     was_down = false](const std::vector<LiveNode>& nodes) mutable {
          try {
            board->write(nodes, wall_time());
            if (std::exchange(was_down, false)) log("Redis is back");
          } catch (const std::exception& error) {
            was_down = true;
            log_sparingly("{}. Measuring goes on", error.what());
          }
          return !was_down;
        }) {}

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
