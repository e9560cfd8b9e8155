#include <fmt/core.h>

#include <algorithm>

#include "analysis/findings/signs.h"
#include "analysis/sizing/sizing.h"
#include "base/text.h"

namespace crossjack::findings {

std::optional<Finding> idle_cpus(const Case& given) {
  const Report& job = given.job;
  const Figure cpus = cpus_asked_for(job);
  if (!given.can_judge_cpus() || !cpus) return std::nullopt;
  const Work work = work_of(given);
  // A job that was stuck until its time ran out shows nothing of what it needs.
  if (work.demand / *cpus >= given.limits.low_cpu_efficiency || idle_allocation(given)) return std::nullopt;

  // Samples of a steady load scatter a little above the number of its threads.
  const Figure at_once = job.cpu.peak_busy
                             ? Figure(std::ceil(std::max(*job.cpu.peak_busy * 0.95, work.demand) - 0.1))
                             : std::nullopt;
  Figure enough = std::ceil(work.demand / given.limits.aimed_cpu_efficiency);
  lower_to(enough, at_once);
  const auto request = fewer_cpus(given, std::max(1.0, enough.value_or(1)));
  if (!request) return std::nullopt;
  const double advised = request->cpus().value_or(1);
  // sacct cannot tell the ranks that mpirun starts from threads.
  const bool may_be_ranks = job.programs.empty() && request->tasks == 1.0 && advised > 1 &&
                            job.submission.options.empty() && !job.on_condor();
  const std::string hint =
      hint_for_fewer_cpus(job) +
      (may_be_ranks ? " For MPI ranks, ask for tasks and not for CPUs of one task." : "");
  return Finding{
      .headline = fmt::format("Its {:.0f} CPUs were idle {} of the time.", *cpus,
                              format_percent(1 - work.busy / *cpus)),
      .evidence = fmt::format("On average {:.1f} of its {:.0f} CPUs were busy.", work.busy, *cpus),
      .message = (at_once > advised
                      ? fmt::format("At times it used {:.0f}, so with {:.0f} those parts will take longer.",
                                    at_once.value_or(0), advised)
                      : fmt::format("{} would do.", count_of(advised, "CPU"))) +
                 hint,
      .request = *request,
      .cost = {.core_hours = (*cpus - work.busy) * work.seconds / hour}};
}

}  // namespace crossjack::findings
