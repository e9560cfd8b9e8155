#include "analysis/report/scheduler_use.h"

#include <algorithm>

#include "analysis/report/resize.h"
#include "analysis/report/step_memory.h"

namespace crossjack {
namespace {

Use use_on_record(const Run& run) {
  Use use;
  use.cpu.seconds = run.cpu_seconds;
  use.cpu.user_seconds = run.cpu_user_seconds;
  use.cpu.system_seconds = run.cpu_system_seconds;
  if (run.scheduler->is_scheduler() && !run.scheduler->has_steps) {
    use.memory.peak_bytes = use.memory.fullest_node_bytes = run.memory_peak_bytes;
    use.memory.spike_may_be_missed = run.memory_peak_bytes.has_value();
    return use;
  }
  if (!run.ended_at) return use;  // Steps are accounted for as they end, so the rest would be a fragment.
  Figure largest_task;
  for (const StepRecord& step : run.steps) {
    add_to(use.io.read_bytes, step.read_bytes);
    add_to(use.io.write_bytes, step.write_bytes);
    raise_to(largest_task, step.largest_task_bytes);
  }
  use.memory = memory_of_steps(run);
  // An estimate stops at the allocation, unless one task alone shows that the site does not enforce that.
  if (use.memory.upper_estimate && use.memory.peak_bytes && run.memory_bytes >= largest_task) {
    lower_to(use.memory.peak_bytes, run.memory_bytes);
    lower_to(use.memory.fullest_node_bytes, use.memory.peak_bytes);
  }
  return use;
}

}  // namespace

Use scheduler_use(const StepRecord& step) {
  Use use;
  use.cpu.seconds = step.cpu_seconds;
  use.io = {step.read_bytes, step.write_bytes};
  if (!step.largest_task_bytes) return use;
  // MaxRSS is one task's peak, and the tasks need not peak together.
  const bool is_single = step.name == "batch" || step.name == "interactive";
  const Figure most_tasks = step.name == "extern" ? step.nodes : is_single ? 1 : step.cpus;
  const double tasks = std::max(1.0, step.tasks.value_or(most_tasks.value_or(1)));
  const Bytes all = step.all_tasks_bytes.value_or(*step.largest_task_bytes * tasks);
  use.memory.peak_bytes = all;
  use.memory.fullest_node_bytes =
      std::min(all, *step.largest_task_bytes * std::ceil(tasks / std::max(1.0, step.nodes.value_or(1))));
  use.memory.upper_estimate = tasks > 1;
  use.memory.spike_may_be_missed = true;
  return use;
}

Use scheduler_use(const Run& run) {
  const auto lost = lost_step_of(run);
  if (!lost) return use_on_record(run);
  return {.cpu = lost->is_in_cpu_time ? use_on_record(run).cpu : CpuUse{}};
}

Use scheduler_use(const MeasuredRun& run) {
  return is_resized(run) ? use_on_record(run.record) : scheduler_use(run.record);
}

std::optional<LostStep> lost_step_of(const MeasuredRun& run) {
  return is_resized(run) ? std::nullopt : lost_step_of(run.record);
}

}  // namespace crossjack
