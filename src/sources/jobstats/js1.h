#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "model/jobstats_summary.h"

// Jobstats' summaries: "JS1:", and then JSON, gzipped and in base 64.

namespace crossjack::jobstats {

inline constexpr std::string_view marker = "JS1:";

// Nothing for any other comment, "JS1:Short" and "JS1:None" included. Throws an Error if it is damaged.
std::optional<JobstatsSummary> decode(std::string_view comment);

struct Totals {
  Seconds elapsed = 0;
  double gpus = 0;
};

// The JSON of a summary with the given nodes, or of the one in a comment, with any keys of later Jobstats.
std::string compact_json(const JobstatsSummary& summary, Totals totals);
std::string compact_json(std::string_view comment, Totals totals);

// As `jobstats --json` prints it.
std::string indented(std::string_view json);
// What follows the marker.
std::string encode(std::string_view json);

}  // namespace crossjack::jobstats
