#include <fmt/core.h>

#include "analysis/findings/signs.h"
#include "analysis/sizing/sizing.h"

namespace crossjack::findings {

std::optional<Finding> serial_code(const Case& given) {
  const Report& job = given.job;
  const Figure cpus = cpus_asked_for(job);
  if (!given.can_judge_cpus() || !cpus || *cpus < 2) return std::nullopt;
  const Work work = work_of(given);
  // A mean near one is a hint. A timeline that never rises above one is proof, even at a lower mean.
  const bool one_at_a_time =
      job.cpu.peak_busy ? *job.cpu.peak_busy <= 1.3 && work.demand >= 0.3 : work.demand >= 0.8;
  const auto request =
      one_at_a_time && work.demand <= (job.cpu.peak_busy ? 1.3 : 1.1) ? fewer_cpus(given, 1) : std::nullopt;
  if (!request || request->cpus() > 1.0) return std::nullopt;
  return Finding{
      .headline = fmt::format("Only one of its {:.0f} CPUs did the work.", *cpus),
      .evidence =
          job.cpu.peak_busy
              ? "The program used one CPU at a time."
              : fmt::format("On average {:.1f} CPUs were busy, which suggests one at a time.", work.busy),
      .message =
          fmt::format("It would be as fast with one. To use more, it needs threads or {} of its own.{}",
                      job.on_condor() ? "processes" : "MPI tasks", hint_for_fewer_cpus(job)),
      .request = *request,
      .cost = {.core_hours = (*cpus - 1) * work.seconds / hour}};
}

}  // namespace crossjack::findings
