#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "model/metric.h"
#include "model/spans.h"

namespace crossjack::wire {

// Raised only for a change that an earlier reader would misunderstand; new fields need none.
inline constexpr std::uint32_t message_format = 1;

inline constexpr std::size_t max_message_bytes = 8 << 20;
inline constexpr std::string_view message_path = "/api/v1/agent/messages";

// What an agent says of itself and its node.
struct NodeStatus {
  std::string cluster;
  std::vector<std::string> nodes;  // More than one where a host runs several slurmd.
  std::string boot_id;
  Timestamp clock_origin = 0;  // The agent's clock is this plus the time since boot, so it never steps.
  Seconds interval = 0;
  std::vector<Span> watched;  // Every job that ran in these spans is in this message or an earlier one.
  Reading reading;
  std::vector<std::string> warnings;
  std::string version;
};

// From an agent to the server, and to the agent's own journal.
struct Message {
  std::uint32_t format = message_format;
  // These three make a message good for one use: the server chose the challenge when it started, the
  // agent chose the sender when it did, and the sequence only rises.
  std::string challenge;
  std::string sender;
  std::uint64_t sequence = 0;
  Timestamp sent_at = 0;  // By the agent's clock.
  NodeStatus status;
  std::vector<std::string> summaries;  // See usage_codec.h.
  std::vector<std::string> copies;
};

// Sound data that only a later release can read. It must be left as it is.
class LaterFormat : public Error {
 public:
  using Error::Error;
};

std::string encode_message(const Message& message);
Message decode_message(std::string_view bytes);

}  // namespace crossjack::wire
