#include <fmt/core.h>

#include <algorithm>

#include "analysis/findings/signs.h"
#include "analysis/sizing/sizing.h"
#include "base/text.h"

namespace crossjack::findings {

std::optional<Finding> too_many_threads(const Case& given) {
  const Report& job = given.job;
  const Figure cpus = job.scheduler.empty() ? job.cpu.requested : job.cpu.allocated;
  if (!given.can_judge_cpus() || !cpus || !mean_threads(job, "threads_running")) return std::nullopt;
  const double threads = work_of(given).demand;
  if (threads < given.limits.most_threads_per_cpu * *cpus) return std::nullopt;

  Finding finding{.headline = "It ran more threads than it had CPUs.",
                  .evidence = fmt::format("On average {:.1f} threads wanted to run on its {}.", threads,
                                          count_of(*cpus, "CPU")),
                  // Switching between them is kernel time, and what it does to the caches cannot be seen.
                  .cost = {.core_hours = job.cpu.system_seconds.value_or(0) / hour, .estimate = true}};
  const double tasks = std::min(task_count(job), *cpus);
  const double per_task = std::ceil(threads / tasks - 0.25);
  // Many times too many is a library that has counted all the node's CPUs.
  if (threads <= 4.5 * *cpus && per_task * tasks / node_count(job) <= job.node_size.cpus) {
    finding.message = "They took turns, which makes each slow. Give each thread a CPU, or else start fewer.";
    finding.request = {.tasks = tasks, .cpus_per_task = per_task};
  } else {
    finding.message =
        "They took turns, which makes each slow. Libraries often start one for each CPU of the whole node. Tell the program how many it has, with its own option or before its command.";
    // HTCondor sets OMP_NUM_THREADS and its like by itself.
    if (!job.on_condor()) finding.fix = {"export OMP_NUM_THREADS=${SLURM_CPUS_PER_TASK:-1}"};
  }
  return finding;
}

}  // namespace crossjack::findings
