#include <fmt/core.h>

#include <algorithm>

#include "analysis/findings/sizing.h"

namespace crossjack::findings {

std::optional<Finding> out_of_memory(const Report& job, const Limits& /*limits*/) {
  const bool ended_by_it = job.state == "OUT_OF_MEMORY";
  const bool step_killed = std::ranges::count(job.steps, "OUT_OF_MEMORY", &StepReport::state) > 0;
  if (!ended_by_it && !step_killed && job.memory.oom_kills.value_or(0) == 0) return std::nullopt;

  Finding finding{"out-of-memory",
                  ended_by_it ? "It ran out of memory." : "Part of it was killed for lack of memory."};
  const Figure had = memory_per_node(job);
  if (!had) {
    finding.message = "The kernel killed a process for lack of memory. Ask for memory with --mem.";
    return finding;
  }
  // Nobody knows how much more it wanted.
  finding.amount = round_up_memory(2 * *had);
  finding.message = fmt::format(
      "It needed more than its {}{}. How much more is unknown, so at least double it; the next report will "
      "show the "
      "real peak.",
      format_bytes(*had), job.nodes.size() > 1 ? " on each node" : "");
  finding.fix = {memory_line(finding.amount)};
  return finding;
}

}  // namespace crossjack::findings
