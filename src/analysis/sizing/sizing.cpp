#include "analysis/sizing/sizing.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "analysis/findings/signs.h"
#include "base/text.h"

namespace crossjack::findings {
namespace {

double round_up(double value, double step) { return std::max(1.0, std::ceil(value / step - 1e-9)) * step; }

// Finer than for a node, since it is multiplied.
Bytes round_up_share(Bytes bytes) {
  if (bytes <= 200 * mebibyte) return round_up(bytes, 10 * mebibyte);
  if (bytes <= 1000 * mebibyte) return round_up(bytes, 50 * mebibyte);
  return round_up(bytes, bytes <= 4 * gibibyte ? gibibyte / 4 : gibibyte);
}

// Memory and time that keep the job from failing in its new shape.
void keep_safe(Request& request, const Case& given) {
  const Report& job = given.job;
  const Seconds longer = given.seconds() * slowdown(job, request);
  if (job.state == "COMPLETED" && longer > given.seconds() && job.time_limit_seconds &&
      longer * 1.2 > *job.time_limit_seconds)
    request.time_seconds = round_up_time(longer * given.limits.time_headroom);

  const Figure allocated = memory_per_node(job);
  if (!allocated || job.on_condor()) return;  // There, memory does not come with CPUs.
  Figure needed = allocated;
  if (job.state == "COMPLETED") lower_to(needed, memory_needed(job, given.limits));
  Bytes enough = std::min(*allocated, round_up_memory(*needed));
  if (request.nodes) {
    const Bytes in_all = job.memory.peak_bytes ? *job.memory.peak_bytes * given.limits.memory_headroom
                                               : job.memory.allocated_bytes.value_or(0);
    enough = std::max(enough, round_up_memory(in_all / *request.nodes));
  } else if (*needed <= *allocated * request.cpus().value_or(0) / job.cpu.allocated.value_or(1)) {
    return;
  }
  const Request memory = memory_request(enough, job, request);
  request.memory_bytes = memory.memory_bytes;
  request.memory_per_cpu_bytes = memory.memory_per_cpu_bytes;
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

double node_count(const Report& job) { return job.node_count.value_or(1); }

// Slurm sees the tasks that srun starts. Those of an MPI launcher show only as programs.
double task_count(const Report& job) {
  static const std::set<std::string_view> launchers{"mpirun",  "mpiexec", "mpiexec.hydra", "prterun",
                                                    "orterun", "orted",   "prted",         "hydra_pmi_proxy"};
  if (job.on_condor()) return 1;
  const auto is_launcher = [](std::string_view name) { return launchers.contains(name); };
  if (std::ranges::any_of(job.programs, is_launcher, &Program::name) ||
      std::ranges::any_of(job.steps, is_launcher, &StepReport::program))
    return cpus_asked_for(job).value_or(1);
  double tasks = 1;
  for (const StepReport& step : job.steps)
    if (step.name != "extern") tasks = std::max(tasks, step.tasks.value_or(1));
  // Steps may run side by side, each on a GPU of its own.
  const auto steps =
      std::ranges::count_if(job.steps, [](const StepReport& step) { return all_digits(step.name); });
  return std::max(tasks, std::min(static_cast<double>(steps), job.gpu.allocated.value_or(0)));
}

Figure memory_per_node(const Report& job) {
  Figure most = ratio(job.memory.allocated_bytes, node_count(job));
  for (const NodeReport& node : job.nodes) raise_to(most, node.memory.allocated_bytes);
  return most;
}

Figure memory_needed(const Report& job, const Limits& limits) {
  if (!job.memory.fullest_node_bytes) return std::nullopt;
  return (*job.memory.fullest_node_bytes + job.memory.swap_bytes.value_or(0)) * limits.memory_headroom;
}

Request memory_request(Bytes per_node, const Report& job, const Request& shape) {
  const double cpus = shape.cpus().value_or(job.cpu.allocated.value_or(1));
  double on_node = std::max(1.0, std::floor(cpus / shape.nodes.value_or(node_count(job))));
  // Where CPUs are spread unevenly, the node that needs most for each of them decides.
  if (!shape.cpus() && !shape.nodes)
    for (const NodeReport& node : job.nodes)
      if (const Figure share = ratio(node.memory.peak_bytes, job.memory.fullest_node_bytes);
          share > 0.0 && node.cpu.allocated > 0.0)
        on_node = std::min(on_node, *node.cpu.allocated / *share);
  Request request{.memory_bytes = per_node,
                  .memory_per_cpu_bytes = on_node == 1 ? per_node : round_up_share(per_node / on_node)};
  if (const Figure most = job.node_size.memory_bytes) {
    lower_to(request.memory_bytes, most);
    lower_to(
        request.memory_per_cpu_bytes,
        std::floor(*most / mebibyte / std::ceil(cpus / shape.nodes.value_or(node_count(job)))) * mebibyte);
  }
  return request;
}

Figure cpus_asked_for(const Report& job) {
  const auto [allocated, requested] = std::pair(job.cpu.allocated, job.cpu.requested);
  if (job.scheduler.empty()) return requested;  // A command has the whole machine, but asked for none of it.
  if (job.on_condor()) return requested ? requested : allocated;  // A slot's size is the site's choice.
  return ratio(allocated, requested) <= 2.0 && requested && requested < allocated ? requested : allocated;
}

bool was_given_whole_nodes(const Report& job) {
  return !job.scheduler.empty() && !job.on_condor() &&
         (ratio(job.cpu.allocated, job.cpu.requested) > 2.0 || job.submission.options.contains("exclusive"));
}

bool fills_its_nodes(const Report& job, const Request& shape) {
  const Figure per_node =
      ratio(shape.cpus() ? shape.cpus() : job.cpu.allocated, shape.nodes.value_or(node_count(job)));
  return was_given_whole_nodes(job) || (job.node_size.cpus && per_node >= job.node_size.cpus);
}

std::optional<Request> fewer_cpus(const Case& given, double wanted) {
  const Report& job = given.job;
  const double had = cpus_asked_for(job).value_or(wanted);
  if (wanted >= had) return std::nullopt;
  const double per_node = std::ceil(had / node_count(job));
  // GPUs come with nodes, and each is driven by a task.
  const bool keep_shape = job.gpu.allocated > 0.0;
  // Nodes may have been taken for their memory.
  Figure room = memory_per_node(job);
  raise_to(room, job.node_size.memory_bytes);
  const double for_memory =
      std::ceil(ratio(job.memory.peak_bytes, room).value_or(0) * given.limits.memory_headroom);
  const double fewest_nodes =
      keep_shape ? node_count(job)
                 : std::min(node_count(job), std::max(for_memory, std::ceil(wanted / per_node)));
  const double tasks =
      std::max(fewest_nodes, keep_shape ? task_count(job) : std::min(task_count(job), wanted));
  double per_task = std::ceil(wanted / tasks);
  if (per_task * tasks >= had && (per_task - 1) * tasks >= work_of(given).demand && per_task > 1) --per_task;
  if (per_task * tasks >= had) return std::nullopt;

  Request request{.tasks = tasks, .cpus_per_task = per_task};
  const double nodes =
      std::max(fewest_nodes, std::ceil(tasks / std::max(1.0, std::floor(per_node / per_task))));
  if (nodes < node_count(job)) request.nodes = nodes;
  keep_safe(request, given);
  return request;
}

std::string hint_for_fewer_cpus(const Report& job) {
  return was_given_whole_nodes(job)
             ? " It was given whole nodes, so also drop any --exclusive, or use a partition that shares nodes."
             : "";
}

double slowdown(const Report& job, const Request& shape) {
  const Figure cpus = shape.cpus();
  if (!cpus || cpus >= job.cpu.allocated || job.cpu.peak_busy.value_or(*cpus * 2) <= *cpus * 1.3) return 1;
  // Without a timeline, a mean of just one is still no coincidence.
  if (!job.cpu.peak_busy && job.cpu.mean_busy >= 0.9 && job.cpu.mean_busy <= 1.1) return 1;
  // At worst, all its CPU time was spent in bursts, which now take this much longer.
  const double busy = job.cpu.mean_busy.value_or(0);
  return 1 +
         std::max(0.0, busy / *cpus - busy / job.cpu.peak_busy.value_or(job.cpu.allocated.value_or(*cpus)));
}

}  // namespace crossjack::findings
