#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "base/os/dir.h"
#include "base/text.h"
#include "base/units.h"

// The shapes of text that the kernel's files share.

namespace crossjack {

inline Figure parse_count(std::string_view text) {
  const auto count = to_number<std::uint64_t>(trim(text));
  return count ? Figure(static_cast<double>(*count)) : std::nullopt;
}

// Of a file that holds one number.
inline Figure count_in(const Dir& directory, const std::string& name) {
  return parse_count(directory.read(name).value_or(""));
}

inline Figure scaled(Figure figure, double factor) {
  return figure ? Figure(*figure * factor) : std::nullopt;
}

// From lines of "key count ...", the count of each key that is asked for, in one pass.
template <std::size_t count>
std::array<Figure, count> parse_keyed(std::string_view text, const std::string_view (&keys)[count]) {
  std::array<Figure, count> values;
  for (std::size_t missing = count; missing > 0 && !text.empty();) {
    const auto line = take_until(text, '\n');
    for (std::size_t i = 0; i < count; ++i) {
      const std::size_t end = keys[i].size();
      if (values[i] || line.size() <= end || !is_space(line[end]) || !line.starts_with(keys[i])) continue;
      values[i] = parse_count(word_at(line.substr(end), 0));
      --missing;
    }
  }
  return values;
}

// USER_HZ, which the kernel keeps at 100 on every architecture that runs clusters.
inline constexpr Seconds clock_tick = 0.01;

}  // namespace crossjack
