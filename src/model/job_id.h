#pragma once

#include <string>
#include <string_view>

namespace crossjack {

// Slurm's 64-bit id of one run: "s" and 13 digits of Crockford's base 32.
bool is_sluid(std::string_view text);

// A job id as typed, in the form that Slurm prints: "47", "40_7", "42+1" or a SLUID. Throws a UsageError
// for anything else, so the result is safe in a command line or a URL.
std::string checked_job_id(std::string_view text);

// The same for a cluster's name.
std::string checked_cluster_name(std::string_view text);

// Orders "9" before "10", and "40_9" before "40_10".
bool id_precedes(std::string_view left, std::string_view right);

}  // namespace crossjack
