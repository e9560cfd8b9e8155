#include <fmt/core.h>

#include <algorithm>

#include "analysis/sizing/sizing.h"
#include "base/text.h"

namespace crossjack::findings {

std::optional<Finding> fragmentation(const Case& given) {
  const Report& job = given.job;
  const Figure cpus = job.cpu.allocated;
  const Figure had = memory_per_node(job);
  const double nodes = node_count(job);
  // GPUs come with nodes, and advice on CPUs has its own number of nodes.
  if (!given.can_judge() || nodes < 2 || !cpus || !had || !job.node_size.cpus || job.gpu.allocated > 0.0 ||
      given.changed.cpus())
    return std::nullopt;
  const double tasks = std::max(nodes, task_count(job));
  const double tasks_on_node = std::floor(*job.node_size.cpus / std::ceil(*cpus / tasks));
  // Nodes may have been taken for their memory.
  const Bytes in_all = job.state == "COMPLETED" && job.memory.fullest_node_bytes
                           ? std::min(*had, memory_needed(job, given.limits).value_or(*had)) * nodes
                           : *had * nodes;
  const Bytes room = job.node_size.memory_bytes.value_or(*had);
  const double fewest = std::max(std::ceil(tasks / std::max(1.0, tasks_on_node)), std::ceil(in_all / room));
  if (fewest > nodes / 2) return std::nullopt;

  const Request shape{.nodes = fewest};
  Request request = memory_request(std::min(room, round_up_memory(in_all / fewest)), job, shape);
  request.nodes = fewest;
  const bool tasks_are_known = task_count(job) >= nodes;
  if (tasks_are_known) request.tasks = tasks;
  return Finding{
      .headline = fmt::format("It was spread thinly over {:.0f} nodes.", nodes),
      .evidence = fmt::format("It had {} on {:.0f} nodes of {:.0f} CPUs each.", count_of(*cpus, "CPU"), nodes,
                              *job.node_size.cpus),
      .message = fmt::format(
          "It fits on {}, where its tasks talk faster, and it leaves whole nodes for jobs that need them.{}",
          count_of(fewest, "node"), tasks_are_known ? "" : " Keep its number of tasks with --ntasks."),
      .request = request,
      .cost = {.reserved_core_hours = (nodes - fewest) * *job.node_size.cpus * given.hours()}};
}

}  // namespace crossjack::findings
