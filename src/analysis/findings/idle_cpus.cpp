#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "analysis/findings/sizing.h"
#include "model/text.h"

namespace crossjack::findings {

std::optional<Finding> idle_cpus(const Report& job, const Limits& limits) {
  const Figure cpus = cpus_asked_for(job);
  const Figure demand = cpu_demand(job);
  if (!can_judge(job, limits) || !cpus || !demand || *demand / *cpus >= limits.low_cpu_efficiency)
    return std::nullopt;
  if (serial_code(job, limits)) return std::nullopt;  // That is the cause, and this its echo.

  // Samples of a steady load scatter a little above the number of its threads.
  const Figure at_once = job.cpu.peak_busy
                             ? Figure(std::ceil(std::max(*job.cpu.peak_busy * 0.95, *demand) - 0.1))
                             : std::nullopt;
  Figure enough = std::ceil(*demand / limits.aimed_cpu_efficiency);
  lower_to(enough, at_once);
  const auto request = fewer_cpus(job, std::max(1.0, enough.value_or(1)), limits);
  if (!request) return std::nullopt;
  const double advised = request->cpus;

  std::string message =
      fmt::format("On average {:.1f} of its {:.0f} CPUs were busy. ", job.cpu.mean_busy.value_or(0), *cpus);
  message += at_once > advised
                 ? fmt::format("At times it used {:.0f}, so with {:.0f} those parts will take longer.",
                               at_once.value_or(0), advised)
                 : fmt::format("{} would do.", count_of(advised, "CPU"));
  return Finding{"idle-cpus",
                 fmt::format("Its {:.0f} CPUs were idle {} of the time.", *cpus,
                             format_percent(1 - job.cpu.mean_busy.value_or(0) / *cpus)),
                 std::move(message), request->lines, advised};
}

}  // namespace crossjack::findings
