#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/node_usage.h"

// The part of a copy that a summary lacks. Joined to a summary's bytes, it forms one message.

namespace crossjack::wire {

// In parts whose bytes are alike, which therefore compress best apart. See encode_copy for the rounding.
std::vector<std::string> encode_timelines(const NodeUsage& usage);

// Adds them to a usage that has its GPUs. Throws an Error if the bytes are damaged.
void decode_timelines(std::string_view bytes, NodeUsage& usage);

}  // namespace crossjack::wire
