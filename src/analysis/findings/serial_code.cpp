#include <fmt/core.h>

#include "analysis/findings/sizing.h"

namespace crossjack::findings {

std::optional<Finding> serial_code(const Report& job, const Limits& limits) {
  const Figure cpus = cpus_asked_for(job);
  const Figure demand = cpu_demand(job);
  if (!can_judge(job, limits) || !cpus || *cpus < 2 || !demand) return std::nullopt;
  // A mean near one is a hint. A timeline that never rises above one is proof, even at a lower mean.
  const bool one_at_a_time = job.cpu.peak_busy ? *job.cpu.peak_busy <= 1.3 && *demand >= 0.3 : *demand >= 0.8;
  const auto request = fewer_cpus(job, 1, limits);
  if (!one_at_a_time || *demand > 1.1 || !request || request->cpus > 1) return std::nullopt;
  return Finding{"serial-code", fmt::format("Only one of its {:.0f} CPUs did the work.", *cpus),
                 fmt::format("The program {} one CPU at a time, so it would be as fast with one. To use "
                             "more, it needs threads or MPI tasks of its own.",
                             job.cpu.peak_busy ? "used" : "seems to use"),
                 request->lines, 1};
}

}  // namespace crossjack::findings
