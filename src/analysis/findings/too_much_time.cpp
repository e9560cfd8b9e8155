#include <fmt/core.h>

#include <algorithm>

#include "analysis/sizing/sizing.h"

namespace crossjack::findings {

namespace {

// Then the record may be one that `sacct -T` has cut, and the job ran for longer than it says.
bool has_step_with_too_much_cpu_time(const Report& job) {
  const Figure most = product(job.cpu.allocated, job.elapsed_seconds);
  return most && !job.cpu.seconds && std::ranges::any_of(job.steps, [&](const StepReport& step) {
           return step.cpu.seconds > *most * 1.1 + minute;
         });
}

}  // namespace

std::optional<Finding> too_much_time(const Case& given) {
  const Report& job = given.job;
  const Limits& limits = given.limits;
  const Figure limit = job.time_limit_seconds;
  if (job.on_condor()) return std::nullopt;  // It does not plan by time limits.
  // The scheduler knows the running time whatever the coverage.
  if (job.state != "COMPLETED" || !limit || given.seconds() < limits.shortest_run || never_got_going(given))
    return std::nullopt;
  if (has_step_with_too_much_cpu_time(job)) return std::nullopt;
  const Seconds enough = round_up_time(given.seconds() * slowdown(job, given.changed) * limits.time_headroom);
  if (given.seconds() / *limit >= limits.low_time_efficiency || *limit - enough < limits.least_unused_time)
    return std::nullopt;
  Finding finding{.headline = "Its time limit was far longer than it needed.",
                  .evidence = fmt::format("It ran for {} of its {} limit.", format_duration(given.seconds()),
                                          format_duration(*limit)),
                  .message = "Shorter limits fit into gaps in the schedule.",
                  .request = {.time_seconds = enough}};
  if (job.cpu.allocated)
    finding.cost.reserved_core_hours = *job.cpu.allocated * (*limit - given.seconds()) / hour;
  return finding;
}

}  // namespace crossjack::findings
