#include <fmt/core.h>

#include "analysis/findings/rule.h"
#include "base/text.h"

namespace crossjack::findings {

std::optional<Finding> find_evictions(const Report& job, const Limits& limits) {
  constexpr double bearable_share = 0.1;
  double times = 0;
  Seconds seconds = 0;
  Seconds cpu_seconds = 0;
  for (const Report& run : job.runs) {
    if (run.state != JobState::evicted) continue;
    times += run.run_count.value_or(1);
    seconds += run.elapsed_seconds.value_or(0);
    cpu_seconds += product(run.cpu.allocated, run.elapsed_seconds).value_or(0);
  }
  const Seconds lost = std::min(seconds, job.lost_seconds.value_or(0));
  if (!job.cpu.allocated || lost < limits[limit::shortest_run] ||
      lost < bearable_share * job.elapsed_seconds.value_or(0))
    return std::nullopt;
  Finding finding{
      .rule = std::string(evictions.name),
      .headline = fmt::format("It lost {} to eviction.", format_duration(lost)),
      .evidence = fmt::format("It was evicted {}, and lost {} of its {}.",
                              times == 1 ? "once" : count_of(times, "time"), format_duration(lost),
                              format_duration(job.elapsed_seconds.value_or(0))),
      .cost = {.core_hours = product(ratio(cpu_seconds, seconds), lost / hour)}};
  if (job.gpu.allocated > 0.0) finding.cost.gpu_hours = product(job.gpu.allocated, lost / hour);
  const bool has_checkpoints = lost < 0.9 * seconds;
  finding.message =
      finding.evidence +
      (has_checkpoints
           ? " What it did after its last checkpoint was lost. Have the program save its state more often."
           : fmt::format(
                 " An evicted job starts over. Split the work into shorter jobs, or have the program save its state now and then and exit with the code that {}.",
                 job.terms().checkpoint_exit));
  return finding;
}

constinit const Rule evictions{.name = "evictions",
                               .help = "The job lost at least a tenth of its running time to evictions."};

}  // namespace crossjack::findings
