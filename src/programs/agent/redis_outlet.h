#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "store/redis/live_board.h"

namespace crossjack {

// Writes to Redis from a thread of its own, so that a slow or absent Redis never holds up a sample.
class RedisOutlet {
 public:
  explicit RedisOutlet(LiveBoard board);

  // It takes the place of any that still waits.
  void post(std::vector<LiveNode> nodes);
  // Whether the last write succeeded; unknown before the first.
  [[nodiscard]] Figure is_up() const { return up_ < 0 ? std::nullopt : Figure(up_); }

 private:
  void run(const std::stop_token& stop);

  LiveBoard board_;
  std::mutex mutex_;
  std::condition_variable_any posted_;
  std::optional<std::vector<LiveNode>> waiting_;
  std::atomic<int> up_ = -1;
  std::jthread thread_;
};

}  // namespace crossjack
