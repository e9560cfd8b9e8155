#include <fmt/core.h>

#include <algorithm>

#include "analysis/findings/signs.h"
#include "analysis/sizing/sizing.h"
#include "base/text.h"

namespace crossjack::findings {
namespace {

constexpr Threshold most_threads_per_cpu{"most_threads_per_cpu", SettingType::factor, 1.75,
                                         "From this many running threads for each CPU, there are too many"};

std::optional<Finding> find_too_many_threads(const Case& given) {
  const Report& job = given.job;
  const Figure cpus = job.is_command() ? job.cpu.requested : job.cpu.allocated;
  if (!given.can_judge_cpus() || !cpus || !mean_threads(job, "threads_running")) return std::nullopt;
  const double threads = work_of(given).demand;
  if (threads < given.limits[most_threads_per_cpu] * *cpus) return std::nullopt;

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
    finding.changes = {{ScriptChange::set_thread_count}};
  }
  return finding;
}

}  // namespace

constinit const Rule too_many_threads{
    .name = "too-many-threads",
    .help =
        "On average, at least 1.75 threads wanted to run for each of the job's CPUs (`advice.most_threads_per_cpu`).",
    .about = Topic::cpus,
    .explains = Topic::cpus,
    .thresholds = {&most_threads_per_cpu},
    .find = find_too_many_threads};

}  // namespace crossjack::findings
