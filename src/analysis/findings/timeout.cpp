#include <fmt/core.h>

#include "analysis/findings/sizing.h"

namespace crossjack::findings {

std::optional<Finding> timeout(const Report& job, const Limits& /*limits*/) {
  const Figure limit = job.time_limit_seconds ? job.time_limit_seconds : job.elapsed_seconds;
  if (job.state != "TIMEOUT" || !limit) return std::nullopt;
  const Seconds longer = round_up_time(2 * *limit);
  const bool was_idle = job.cpu.mean_busy && *job.cpu.mean_busy < 0.05 && job.coverage.value_or(1) > 0.9 &&
                        job.gpu.allocated.value_or(0) == 0;
  return Finding{
      "timeout",
      "It ran out of time.",
      fmt::format("It was stopped at its limit of {}. {}", format_duration(*limit),
                  was_idle
                      ? "It hardly used the CPU, so check that it was not stuck before you give it longer."
                      : "How much longer it needs is unknown, so allow at least twice as long."),
      {time_line(longer)},
      longer};
}

}  // namespace crossjack::findings
