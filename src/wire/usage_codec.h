#pragma once

#include <string>
#include <string_view>

#include "model/node_usage.h"

// A node usage as bytes, in its two forms. Decoding damaged bytes throws an Error.

namespace crossjack::wire {

// A summary has everything but the timelines. It goes out with every sample.
std::string encode_summary(const NodeUsage& usage);
NodeUsage decode_summary(std::string_view bytes);

// A copy is whole and compressed. Timelines are rounded to 1/4095 of their highest value.
std::string encode_copy(const NodeUsage& usage);
NodeUsage decode_copy(std::string_view bytes);

}  // namespace crossjack::wire
