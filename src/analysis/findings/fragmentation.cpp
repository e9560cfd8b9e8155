#include <fmt/core.h>

#include <algorithm>

#include "analysis/sizing/sizing.h"
#include "base/text.h"

namespace crossjack::findings {
namespace {

std::optional<Finding> find_fragmentation(const Case& given) {
  const Report& job = given.job;
  const Figure cpus = job.cpu.allocated;
  const Figure had = memory_per_node(job);
  const double nodes = node_count(job);
  // A GPU job needs its nodes for their GPUs, and a finding on CPUs has already chosen a number of nodes.
  if (!given.can_judge() || nodes < 2 || !cpus || !had || !job.node_size.cpus || job.gpu.allocated > 0.0 ||
      given.changed.cpus())
    return std::nullopt;
  const double tasks = std::max(nodes, task_count(job));
  const double tasks_on_node = std::floor(*job.node_size.cpus / std::ceil(*cpus / tasks));
  const Request request = fewer_nodes(given, std::ceil(tasks / std::max(1.0, tasks_on_node)),
                                      job.node_size.memory_bytes.value_or(*had));
  const double fewest = request.nodes.value_or(nodes);
  if (fewest > nodes / 2) return std::nullopt;
  return Finding{
      .headline = fmt::format("It was spread thinly over {:.0f} nodes.", nodes),
      .evidence = fmt::format("It had {} on {:.0f} nodes of {:.0f} CPUs each.", count_of(*cpus, "CPU"), nodes,
                              *job.node_size.cpus),
      .message = fmt::format(
          "It fits on {}, where its tasks talk faster, and it leaves whole nodes for jobs that need them.{}",
          count_of(fewest, "node"), hint_for_fewer_nodes(job, request)),
      .request = request,
      .cost = {.reserved_core_hours = (nodes - fewest) * *job.node_size.cpus * given.hours()}};
}

}  // namespace

constinit const Rule fragmentation{
    .name = "fragmentation",
    .help = "A job without GPUs would fit, with its CPUs and memory, on half as many nodes or fewer.",
    .kind = Rule::excess,
    .about = Topic::nodes,
    .explains = Topic::nodes,
    .find = find_fragmentation};

}  // namespace crossjack::findings
