#include "analysis/findings/sizing.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

namespace crossjack::findings {
namespace {

double round_up(double value, double step) { return std::max(1.0, std::ceil(value / step)) * step; }

double node_count(const Report& job) { return std::max<double>(1, static_cast<double>(job.nodes.size())); }

// Slurm sees the tasks that srun starts. Those of an MPI launcher show only as programs.
double task_count(const Report& job) {
  static const std::set<std::string_view> launchers{"mpirun",  "mpiexec", "mpiexec.hydra", "prterun",
                                                    "orterun", "orted",   "prted",         "hydra_pmi_proxy"};
  const auto is_launcher = [](std::string_view name) { return launchers.contains(name); };
  if (std::ranges::any_of(job.programs, is_launcher, &Program::name) ||
      std::ranges::any_of(job.steps, is_launcher, &StepReport::program))
    return cpus_asked_for(job).value_or(1);
  double tasks = 1;
  for (const StepReport& step : job.steps)
    if (step.name != "extern") tasks = std::max(tasks, step.tasks.value_or(1));
  return tasks;
}

}  // namespace

Bytes round_up_memory(Bytes bytes) {
  if (bytes <= 1000 * mebibyte) return round_up(bytes, 100 * mebibyte);
  if (bytes <= 4 * gibibyte) return round_up(bytes, gibibyte / 2);
  return round_up(bytes, bytes <= 64 * gibibyte ? gibibyte : 8 * gibibyte);
}

Seconds round_up_time(Seconds duration) {
  if (duration <= hour) return round_up(duration, 5 * minute);
  return round_up(duration, duration <= 8 * hour ? 30 * minute : hour);
}

std::string memory_line(Bytes per_node) {
  if (std::fmod(per_node, gibibyte) == 0) return fmt::format("#SBATCH --mem={:.0f}G", per_node / gibibyte);
  return fmt::format("#SBATCH --mem={:.0f}M", std::ceil(per_node / mebibyte));
}

std::string time_line(Seconds limit) {
  const auto minutes = std::llround(std::ceil(limit / minute));
  const auto days = minutes / 1440;
  return fmt::format("#SBATCH --time={}{:02}:{:02}:00", days > 0 ? fmt::format("{}-", days) : "",
                     minutes / 60 % 24, minutes % 60);
}

Figure memory_per_node(const Report& job) {
  Figure most;
  for (const NodeReport& node : job.nodes) raise_to(most, node.memory.allocated_bytes);
  return most;
}

Figure memory_needed(const Report& job, const Limits& limits) {
  if (!job.memory.fullest_node_bytes) return std::nullopt;
  return (*job.memory.fullest_node_bytes + job.memory.swap_bytes.value_or(0)) * limits.memory_headroom;
}

Figure cpus_asked_for(const Report& job) {
  const auto [allocated, requested] = std::pair(job.cpu.allocated, job.cpu.requested);
  if (job.scheduler.empty()) return requested;  // A command has the whole machine, but asked for none of it.
  return ratio(allocated, requested) <= 2.0 && requested && requested < allocated ? requested : allocated;
}

Figure cpu_demand(const Report& job) {
  Figure demand = job.cpu.mean_busy;
  const auto running = job.metrics.find("threads_running");
  // A count at each sample is rough, so it must be clearly more.
  if (demand && running != job.metrics.end() && running->second.mean > *demand + 0.5)
    demand = running->second.mean;
  return demand;
}

std::optional<CpuRequest> fewer_cpus(const Report& job, double wanted, const Limits& limits) {
  const double had = cpus_asked_for(job).value_or(wanted);
  const double per_node = std::ceil(had / node_count(job));
  // GPUs come with nodes, and each is driven by a task.
  const bool keep_shape = job.gpu.allocated > 0.0;
  const double fewest_nodes = keep_shape ? node_count(job) : std::ceil(wanted / per_node);
  const double tasks =
      std::max(fewest_nodes, keep_shape ? task_count(job) : std::min(task_count(job), wanted));
  double per_task = std::ceil(wanted / tasks);
  if (per_task * tasks >= had && (per_task - 1) * tasks >= cpu_demand(job) && per_task > 1) --per_task;
  const double cpus = per_task * tasks;
  if (cpus >= had) return std::nullopt;

  CpuRequest request{cpus,
                     {fmt::format("#SBATCH --cpus-per-task={:.0f}", per_task),
                      fmt::format("#SBATCH --ntasks={:.0f}", tasks)}};
  const double nodes =
      std::max(fewest_nodes, std::ceil(tasks / std::max(1.0, std::floor(per_node / per_task))));
  const bool fewer_nodes = nodes < node_count(job);
  if (fewer_nodes) request.lines.push_back(fmt::format("#SBATCH --nodes={:.0f}", nodes));

  const Figure allocated = memory_per_node(job);
  if (!allocated) return request;
  Figure needed = allocated;
  if (job.state == "COMPLETED") lower_to(needed, memory_needed(job, limits));
  if (fewer_nodes) {
    raise_to(needed, job.memory.peak_bytes.value_or(0) / nodes * limits.memory_headroom);
    request.lines.push_back(memory_line(round_up_memory(*needed)));
  } else if (*needed > *allocated * cpus / had) {
    request.lines.push_back(memory_line(std::min(*allocated, round_up_memory(*needed))));
  }
  return request;
}

}  // namespace crossjack::findings
