#pragma once

#include <string>
#include <vector>

#include "model/audit.h"
#include "model/held_gpu.h"
#include "model/sensor.h"

namespace crossjack::views {

struct NodeDevices {
  std::vector<HeldGpu> gpus;
  std::string meter;
  Figure meter_watts;
  std::vector<Sensor> sensors;
};

// What is running on a node, for `crossjack-agent --once`.
std::string node_snapshot_json(const std::vector<const NodeUsage*>& jobs, const Reading& node,
                               const std::vector<std::string>& warnings, const NodeDevices& devices);

// What the server last heard from an agent.
struct AgentState {
  std::string cluster;
  std::string node;
  std::string version;
  Timestamp heard_time = 0;
  bool live = false;
  Seconds clock_offset_seconds = 0;
  Reading reading;
  std::vector<std::string> warnings;
};

std::string agents_json(const std::vector<AgentState>& agents);

struct ServerHealth {
  std::map<std::string, std::string> problems;  // By link; empty for one that works.
  double messages = 0;
  double refused_messages = 0;
  std::map<std::string, Timestamp> refused_peers;  // Those that have lately used another key.
  std::map<std::string, Timestamp> plain_peers;    // Those that have lately reported without TLS.
  bool allows_plain_http = false;
  double dropped_log_lines = 0;
  std::vector<AuditResult> audits;
};

std::string health_json(const ServerHealth& health);

// These two throw an Error if the text is something else. Agents come without their readings.
ServerHealth health_from_json(std::string_view text);
std::vector<AgentState> agents_from_json(std::string_view text);
// From the answer of /healthz.
Figure time_from_json(std::string_view text);

}  // namespace crossjack::views
