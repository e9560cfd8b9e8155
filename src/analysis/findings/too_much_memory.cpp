#include <fmt/core.h>

#include <algorithm>

#include "analysis/findings/sizing.h"

namespace crossjack::findings {

std::optional<Finding> too_much_memory(const Report& job, const Limits& limits) {
  // A job that has not completed may not have reached its peak.
  if (job.state != "COMPLETED" || !can_judge(job, limits) || out_of_memory(job, limits)) return std::nullopt;
  const auto is_unknown = [&](const NodeReport& node) { return job.coverage && !node.memory.peak_bytes; };
  const Figure had = memory_per_node(job);
  const Figure needed = memory_needed(job, limits);
  const Figure used = job.memory.fullest_node_bytes;
  if (!had || !needed || !used || std::ranges::any_of(job.nodes, is_unknown)) return std::nullopt;
  const Bytes enough = round_up_memory(*needed);
  const Bytes worth_saying =
      job.memory.spike_may_be_missed ? limits.least_unused_sampled_memory : limits.least_unused_memory;
  if (*used / *had >= limits.low_memory_efficiency || *had - enough < worth_saying) return std::nullopt;

  return Finding{
      "too-much-memory",
      fmt::format("It used {} of the memory that it held.", format_percent(*used / *had)),
      fmt::format("{} needed {} of {}. Jobs that ask for less start sooner.{}",
                  job.nodes.size() > 1 ? "Its fullest node" : "It", format_bytes(*used), format_bytes(*had),
                  job.memory.spike_may_be_missed
                      ? " A short spike may have been missed, so try this on one job first."
                      : ""),
      {memory_line(enough)},
      enough};
}

}  // namespace crossjack::findings
