#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <string_view>

#include "base/text.h"

// What a GPU's name tells where no driver can be asked. A name is the driver's, or a site's type in Slurm.

namespace crossjack {

// In lower case, without blanks or marks.
inline std::string plain_gpu_name(std::string_view name) {
  std::string plain = to_lower(name);
  std::erase_if(plain, [](char letter) { return letter == ' ' || letter == '_' || letter == '-'; });
  return plain;
}

// The share of its card that a slice has, or 1 for a whole card. A MIG profile, such as "3g.20gb", begins
// with its number of parts, of which most cards have seven. AMD's partitions are called "1/8" and the like.
inline double share_of_card(std::string_view model, std::string_view slice) {
  if (const auto parts = to_number<unsigned>(after_prefix(slice, "1/").value_or("")); parts > 0U)
    return 1.0 / parts.value_or(1);
  const auto mark = slice.find("g.");
  if (mark == std::string_view::npos || mark == 0 || slice[mark - 1] < '1' || slice[mark - 1] > '7') return 1;
  // These profiles are the A30's and the RTX PRO 6000's alone, so they tell a type that names no model.
  constexpr auto with_four_parts =
      std::to_array<std::string_view>({"a30", "pro6000", "1g.6gb", "2g.12gb", "4g.24gb", "4g.96gb"});
  constexpr auto with_two_parts = std::to_array<std::string_view>({"pro5000", "pro4500"});
  const std::string name = plain_gpu_name(model) + "," + std::string(slice);
  const auto is_in_name = [&](std::string_view part) { return name.find(part) != std::string::npos; };
  const double parts = std::ranges::any_of(with_two_parts, is_in_name)    ? 2
                       : std::ranges::any_of(with_four_parts, is_in_name) ? 4
                                                                          : 7;
  return std::min(1.0, (slice[mark - 1] - '0') / parts);
}

// On Grace systems, a GPU's memory is a NUMA node of the host. Its "used" figure includes the kernel's own
// pages, and what ended processes left behind.
inline bool has_host_managed_memory(std::string_view model) {
  return std::ranges::any_of(std::array{"GH200", "GB200", "GB300"},
                             [&](const char* name) { return model.find(name) != std::string_view::npos; });
}

}  // namespace crossjack
