#include <fmt/core.h>

#include <algorithm>

#include "analysis/findings/gpu_signs.h"
#include "analysis/findings/signs.h"
#include "analysis/sizing/sizing.h"

namespace crossjack::findings {
namespace {

// The GPUs that are left without CPUs or memory to go with them, if the job takes this part of its nodes.
Cost stranded_gpus(const Case& given, double taken, double fair) {
  const double gpus =
      (std::min(1.0, taken) - fair) * given.job.node_size.gpus.value_or(0) * node_count(given.job);
  return {.estimate = true, .gpu_hours = gpus * given.hours()};
}

constexpr double leeway = 1.1;

std::optional<Finding> find_too_many_cpus_per_gpu(const Case& given) {
  const Report& job = given.job;
  const Figure fair = fair_share_of_node(job);
  const Figure cpus = cpus_asked_for(job);
  const Figure all = product(job.node_size.cpus, node_count(job));
  if (!fair || !cpus || !all || !given.can_judge_cpus() || *cpus <= leeway * *fair * *all)
    return std::nullopt;
  const Work work = work_of(given);
  const double share = std::floor(*fair * *all);
  const auto request = cpus_within_share(given, share);
  if (!request) return std::nullopt;
  const double gpus = job.gpu.allocated.value_or(1);
  Cost cost = stranded_gpus(given, *cpus / *all, *fair);
  cost.core_hours = (*cpus - work.busy) * given.hours();
  return Finding{.headline = "It took CPUs that other GPUs need.",
                 .evidence = fmt::format(
                     "It held {:.0f} CPUs for each GPU and kept {:.1f} busy; the node has {:.0f} for each.",
                     *cpus / gpus, work.busy / gpus, share / gpus),
                 .message = "The node's other GPUs cannot be used without CPUs.",
                 .request = *request,
                 .cost = cost};
}

std::optional<Finding> find_too_much_memory_per_gpu(const Case& given) {
  const Report& job = given.job;
  const Figure fair = fair_share_of_node(job);
  const Figure had = memory_per_node(job);
  const Figure needed = memory_needed(job, given.limits);
  const Figure all = job.node_size.memory_bytes;
  if (!fair || !had || !needed || !all || job.state != JobState::completed || !given.can_judge() ||
      never_got_going(given))
    return std::nullopt;
  const auto request = less_memory(given);
  if (!request || *had <= leeway * *fair * *all || round_up_memory(*needed) > *fair * *all)
    return std::nullopt;
  const double gpus = job.gpu.allocated.value_or(1) / node_count(job);
  const Bytes used = job.memory.fullest_node_bytes.value_or(0);
  Cost cost = stranded_gpus(given, *had / *all, *fair);
  cost.gb_hours = (*had - used) * node_count(job) / gibibyte * given.hours();
  return Finding{.headline = "It took memory that other GPUs need.",
                 .evidence = fmt::format(
                     "It held {} of the node's memory for each GPU and needed {}; the node has {} for each.",
                     format_bytes(*had / gpus), format_bytes(used / gpus), format_bytes(*fair * *all / gpus)),
                 .message = fmt::format(
                     "The node's other GPUs cannot be used without memory. {} does not change the GPU's own.",
                     job.terms().memory_option),
                 .request = *request,
                 .cost = cost};
}

}  // namespace

constinit const Rule too_many_cpus_per_gpu{
    .name = "too-many-cpus-per-gpu",
    .help =
        "The job held over 10% more of a node's CPUs than its share of the node's GPUs, and that share would have been enough.",
    .kind = Rule::excess,
    .about = Topic::cpus,
    .explains = Topic::cpus,
    .find = find_too_many_cpus_per_gpu};

constinit const Rule too_much_memory_per_gpu{
    .name = "too-much-memory-per-gpu",
    .help =
        "The job completed, and held over 10% more of a node's memory than its share of the node's GPUs, and that share would have been enough.",
    .kind = Rule::excess,
    .about = Topic::memory,
    .explains = Topic::memory,
    .find = find_too_much_memory_per_gpu};

}  // namespace crossjack::findings
