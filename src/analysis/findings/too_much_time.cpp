#include <fmt/core.h>

#include "analysis/findings/sizing.h"

namespace crossjack::findings {

std::optional<Finding> too_much_time(const Report& job, const Limits& limits) {
  const Figure limit = job.time_limit_seconds;
  const Figure elapsed = job.elapsed_seconds;
  // The scheduler knows the running time whatever the coverage. A run that lost a step tells nothing.
  if (job.state != "COMPLETED" || !limit || !elapsed || *elapsed < limits.shortest_run ||
      out_of_memory(job, limits))
    return std::nullopt;
  // With fewer CPUs it may take as much longer as its busiest moments used more.
  const auto cut = idle_cpus(job, limits);
  const double slowdown = cut ? 1 + job.cpu.mean_busy.value_or(0) / cut->amount : 1;
  const Seconds enough = round_up_time(*elapsed * slowdown * limits.time_headroom);
  if (*elapsed / *limit >= limits.low_time_efficiency || *limit - enough < limits.least_unused_time)
    return std::nullopt;
  return Finding{"too-much-time",
                 "Its time limit was far longer than it needed.",
                 fmt::format("It ran for {} of a {} limit. Shorter limits fit into gaps in the schedule.",
                             format_duration(*elapsed), format_duration(*limit)),
                 {time_line(enough)},
                 enough};
}

}  // namespace crossjack::findings
