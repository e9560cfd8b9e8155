#pragma once

#include <string>
#include <string_view>

#include "model/node_usage.h"

// A tally's stats and cores as bytes. They are most of every summary, and most of their numbers are whole or
// repeat another, so this takes a third of what a field for each would. Nothing is rounded.

namespace crossjack::wire {

std::string pack_stats(const PerMetric<Stat>& stats);
std::string pack_cores(const std::vector<CoreTime>& cores);

// These throw an Error or a protozero::exception if the bytes are damaged.
void unpack_stats(std::string_view bytes, PerMetric<Stat>& stats);
std::vector<CoreTime> unpack_cores(std::string_view bytes);

enum class Totals { exact, rounded };

// For a finished job. Drops what only further samples need, and keeps seven digits of means and of numbers
// with a fraction. Sizes and counts stay exact.
void round_finished(Tally& tally, Totals totals);

}  // namespace crossjack::wire
