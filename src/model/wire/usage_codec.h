#pragma once

#include <string>
#include <string_view>

#include "model/node_usage.h"

// A node usage as bytes, in its two forms. Decoding damaged bytes throws an Error.

namespace crossjack::wire {

// A summary has everything but the timelines. It goes out with every sample.
std::string encode_summary(const NodeUsage& usage);
NodeUsage decode_summary(std::string_view bytes);
// Quicker, for a summary that is known to be sound.
NodeUsage decode_without_steps(std::string_view summary);

// A copy is whole and compressed. Timelines are rounded to 1/4095 of their highest value.
//
// A finished job's copy is kept for years, so it is rounded further. A noisy timeline's means have steps of
// up to a quarter of their usual change, and at most 1/128 of the highest value; min and max move outward to
// fourteenths of that. The job's and its GPUs' totals stay exact, and other fractions keep seven digits.
// Only the job keeps its time on each core, and not its steps.
std::string encode_copy(const NodeUsage& usage);
NodeUsage decode_copy(std::string_view bytes);

// Decodes the usages of one message, and refuses more of them than an agent could have put in it.
class UsageReader {
 public:
  NodeUsage summary(std::string_view bytes);
  NodeUsage copy(std::string_view bytes);

  // About how many bytes of memory all those so far have taken.
  [[nodiscard]] std::size_t weight() const { return weight_; }

 private:
  void add_weight(std::size_t bytes);

  std::size_t weight_ = 0;
};

}  // namespace crossjack::wire
