#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace crossjack {

// Slurm's 64-bit id of one run: "s" and 13 digits of Crockford's base 32.
bool is_sluid(std::string_view text);

// The number that an array's tasks, a heterogeneous job's components or a job cluster's jobs share.
inline std::string group_of(std::string_view id) {
  return std::string(id.substr(0, id.find_first_of("_+.[")));
}

inline bool is_task_id(std::string_view id) { return id.find('_') != std::string_view::npos; }       // 40_7
inline bool is_component_id(std::string_view id) { return id.find('+') != std::string_view::npos; }  // 42+1
inline bool is_part_id(std::string_view id) { return is_task_id(id) || is_component_id(id); }

// "47", or two numbers with one of `marks` between them, without leading zeros. Nothing for other text.
std::optional<std::string> numbered_id(std::string_view text, std::string_view marks);

// In lower case. Throws a UsageError unless the name is safe in a command line and a URL.
std::string checked_cluster_name(std::string_view text);

// Orders "9" before "10", and "40_9" before "40_10".
bool id_precedes(std::string_view left, std::string_view right);

}  // namespace crossjack
