#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "model/jobstats_summary.h"

// Jobstats' summaries: "JS1:", and then JSON, gzipped and in base 64.

namespace crossjack::jobstats {

inline constexpr std::string_view marker = "JS1:";

// The keys of a node's figures, and those of its objects that have a figure for each GPU.
inline constexpr auto node_keys = std::to_array<std::pair<std::string_view, Figure JobstatsSummary::Node::*>>(
    {{"cpus", &JobstatsSummary::Node::cpus},
     {"total_time", &JobstatsSummary::Node::cpu_seconds},
     {"used_memory", &JobstatsSummary::Node::used_bytes},
     {"total_memory", &JobstatsSummary::Node::total_bytes}});
inline constexpr auto gpu_keys = std::to_array<std::pair<std::string_view, Figure JobstatsSummary::Gpu::*>>(
    {{"gpu_utilization", &JobstatsSummary::Gpu::percent_busy},
     {"gpu_used_memory", &JobstatsSummary::Gpu::used_bytes},
     {"gpu_total_memory", &JobstatsSummary::Gpu::total_bytes}});

inline Figure plausible(double figure) {
  return figure >= 0 && figure < 1e18 ? Figure(figure) : std::nullopt;
}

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
