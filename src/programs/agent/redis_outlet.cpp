#include "programs/agent/redis_outlet.h"

#include "base/os/clock.h"
#include "programs/agent/remote.h"
#include "store/redis/live_board.h"

namespace crossjack {
namespace {

// This process signs the entries, and the network process takes them to Redis.
class RedisWriter {
 public:
  RedisWriter(std::shared_ptr<NetworkProcess> process, const RedisAddress& address,
              std::optional<SiteKey> key)
      : board_(RedisAddress(), std::move(key)),
        remote_(std::move(process), {address, copy_of_file(address.tls ? address.trust.ca_file : "")}) {
    remote_.open();
  }

  bool write(const std::vector<LiveNode>& nodes) {
    try {
      board_.write(nodes, wall_time(), [&](std::vector<Redis::Command> commands) {
        network::RedisService::Request request;
        for (Redis::Command& words : commands) request.commands.push_back({std::move(words)});
        remote_.ask(request);
      });
      if (std::exchange(was_down_, false)) log("Redis is back");
    } catch (const std::exception& error) {
      was_down_ = true;
      log_sparingly("{}. Measuring goes on", error.what());
    }
    return !was_down_;
  }

 private:
  LiveBoard board_;  // It has no address, and never connects.
  Remote<network::RedisService> remote_;
  bool was_down_ = false;
};

}  // namespace

RedisOutlet::RedisOutlet(std::shared_ptr<NetworkProcess> process, const RedisAddress& address,
                         std::optional<SiteKey> key)
    : writer_({"write to Redis"},
              [writer = std::make_shared<RedisWriter>(std::move(process), address, std::move(key))](
                  const std::vector<LiveNode>& nodes) { return writer->write(nodes); }) {}

}  // namespace crossjack
