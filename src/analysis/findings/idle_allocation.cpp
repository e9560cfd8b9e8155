#include <fmt/core.h>

#include "analysis/findings/gpu_signs.h"
#include "analysis/findings/signs.h"
#include "analysis/sizing/sizing.h"
#include "base/text.h"

namespace crossjack::findings {
namespace {

std::optional<Finding> find_idle_allocation(const Case& given) {
  const Report& job = given.job;
  const Figure cpus = cpus_asked_for(job);
  const bool gpus_may_have_worked =
      (job.gpu.allocated > 0.0 || !job.gpu.cards.empty() || job.gpu.in_doubt) &&
      !(can_judge_gpus(given) && job.gpu.utilization && *job.gpu.utilization < given.limits[limit::idle_gpu]);
  const bool moved_data =
      job.io.read_bytes.value_or(0) + job.io.write_bytes.value_or(0) > 4 * mebibyte * given.seconds();
  if (!given.can_judge_cpus() || !cpus || gpus_may_have_worked || moved_data ||
      cpu_demand(job) >= given.limits[limit::idle_cpus])
    return std::nullopt;
  // A live record has user and system time rounded down to whole seconds.
  if (job.scheduler->has_live_record && job.sources.at("cpu") == source::scheduler &&
      job.cpu.seconds.value_or(0) + 2 >= given.limits[limit::idle_cpus] * given.seconds())
    return std::nullopt;
  const bool is_from_steps = job.sources.at("cpu") == source::scheduler && job.scheduler->has_steps;
  const std::string gpus =
      job.gpu.allocated > 0.0 ? fmt::format(" and {}", count_of(*job.gpu.allocated, "idle GPU")) : "";
  return Finding{
      .headline = job.end_time ? "It did next to nothing." : "It is doing next to nothing.",
      .evidence = fmt::format("It used {} of CPU time while it held {} for {}.",
                              format_duration(job.cpu.seconds.value_or(0)), count_of(*cpus, "CPU") + gpus,
                              format_duration(given.seconds())),
      .message = fmt::format(
          "Check in its output that the program started and was not waiting for input, a licence or a lock. End an interactive session when you are done with it.{}",
          is_from_steps
              ? fmt::format(
                    " ({0} does not count programs that are started over ssh or left in the background, and a file saved with `{0} -S` lacks the steps that ended earlier.)",
                    job.terms().accounting)
              : ""),
      .cost = {.core_hours = (*cpus - job.cpu.mean_busy.value_or(0)) * given.hours(),
               .gpu_hours = gpus.empty() ? std::nullopt : product(job.gpu.allocated, given.hours())}};
}

}  // namespace

bool never_got_going(const Case& given) {
  const Report& job = given.job;
  // The records of steps may show only the script that started the work.
  const bool is_from_steps = job.scheduler->has_steps && !job.coverage;
  return job.memory.fullest_node_bytes < (is_from_steps ? 256 : 16) * mebibyte && find_idle_allocation(given);
}

constinit const Rule idle_allocation{
    .name = "idle-allocation",
    .help =
        "The job kept under 5% of one CPU busy (`advice.idle_cpus`), read and wrote at most 4 MiB a second, and used no GPU.",
    .about = Topic::idling,
    .explains = Topic::ends | Topic::cpus | Topic::nodes | Topic::gpus | Topic::gpu_use,
    .lapses_in_swarm = true,
    .find = find_idle_allocation};

}  // namespace crossjack::findings
