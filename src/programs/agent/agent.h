#pragma once

#include <functional>
#include <optional>
#include <string>

#include "analysis/report/energy.h"
#include "collect/tracker/tracker.h"
#include "programs/agent/metrics_outlet.h"

namespace crossjack {

struct AgentOptions {
  Tracker::Options tracker;
  std::string state_directory;
  std::string socket_path;
  std::shared_ptr<NetworkProcess> network;
  std::optional<network::WebPeer> server;
  std::string key_file;
  std::optional<RedisAddress> redis;
  std::optional<MetricsOutlet::Options> metrics;
  Seconds chirp_every = 5 * minute;
  Tariff tariff;                      // For the energy and CO2 in jobs' ads.
  std::function<bool()> is_outdated;  // Asked after each regular sample.
};

enum class AgentEnd { signalled, outdated };

// Measures this node's jobs until SIGTERM or SIGINT, or until its options are outdated. Throws an Error if it
// cannot start.
AgentEnd run_agent(AgentOptions options);

}  // namespace crossjack
