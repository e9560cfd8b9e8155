#include "programs/agent/redis_outlet.h"

#include "base/error.h"
#include "base/os/clock.h"
#include "base/os/log.h"

namespace crossjack {

RedisOutlet::RedisOutlet(LiveBoard board)
    : board_(std::move(board)), thread_([this](const std::stop_token& stop) { run(stop); }) {}

void RedisOutlet::post(std::vector<LiveNode> nodes) {
  const std::scoped_lock lock(mutex_);
  waiting_ = std::move(nodes);
  posted_.notify_one();
}

void RedisOutlet::run(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (posted_.wait(lock, stop, [&] { return waiting_.has_value(); }) && !stop.stop_requested()) {
    const std::vector<LiveNode> nodes =
        std::exchange(waiting_, std::nullopt).value_or(std::vector<LiveNode>());
    lock.unlock();
    try {
      board_.write(nodes, wall_time());
      if (up_.exchange(1) == 0) log("Redis is back");
    } catch (const std::exception& error) {
      up_ = 0;
      log_sparingly("{}. Measuring goes on", error.what());
    }
    lock.lock();
  }
}

}  // namespace crossjack
