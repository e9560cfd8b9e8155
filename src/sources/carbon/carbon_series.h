#pragma once

#include <string_view>

#include "model/carbon.h"

namespace crossjack {

inline constexpr std::size_t largest_carbon_series = 32 << 20;

// A table with a column of times and one of intensities, or the JSON of Electricity Maps or of Great
// Britain's Carbon Intensity API. A time without an offset is local, unless its heading says UTC. Throws an
// Error that names the line.
IntensitySeries parse_carbon_series(std::string_view text);

// In the plainest form that the above reads.
std::string carbon_series_text(const IntensitySeries& series);

}  // namespace crossjack
