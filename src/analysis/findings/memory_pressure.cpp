#include <fmt/core.h>

#include <algorithm>

#include "analysis/findings/signs.h"
#include "analysis/sizing/sizing.h"

namespace crossjack::findings {
namespace {

constexpr Threshold most_memory_wait{"most_memory_wait", SettingType::share, 0.1,
                                     "The share of the time that a job may wait for memory"};

std::optional<Finding> find_memory_pressure(const Case& given) {
  constexpr double swapping_share = 0.1;
  const Report& job = given.job;
  const Figure had = memory_per_node(job);
  const Figure cpus = cpus_asked_for(job);
  if (!given.can_judge_cpus() || !had || !cpus) return std::nullopt;
  const Figure stalled = stall_share(job, "memory_stall_seconds");
  const bool is_stalled = stalled >= given.limits[most_memory_wait];
  const double idle_cpus = std::max(0.0, *cpus - job.cpu.mean_busy.value_or(0));
  // Pages that are never needed again go to swap at no cost. Where the kernel tells, stalls are the proof.
  const bool is_swapping = ratio(job.memory.swap_bytes, job.memory.allocated_bytes) >= swapping_share;
  if (!is_stalled && (!is_swapping || stalled || idle_cpus < 0.2 * *cpus)) return std::nullopt;

  Finding finding{
      .headline = is_swapping ? "It was slowed by swapping." : "It was slowed by a lack of memory.",
      .cost = {.core_hours = std::min(idle_cpus, *cpus * stalled.value_or(1)) * given.hours(),
               .estimate = true}};
  if (is_swapping)
    finding.evidence = fmt::format("Up to {} of its memory was swapped out.",
                                   format_bytes(job.memory.swap_bytes.value_or(0)));
  if (is_stalled)
    finding.evidence += fmt::format("{}It waited for memory {} of the time.", is_swapping ? " " : "",
                                    format_percent(stalled.value_or(0)));
  const Bytes held =
      job.memory.fullest_node_bytes.value_or(0) + job.memory.cache_bytes.value_or(0) / node_count(job);
  if (held < 0.8 * *had) {
    finding.message =
        "It was well within its own limit, so the node itself was short of memory; tell an admin.";
    return finding;
  }
  finding.message =
      fmt::format("Its data and the files that it uses again do not fit in {}.", format_bytes(*had));
  Figure enough = round_up_memory(std::max(1.5 * *had, memory_needed(job, given.limits).value_or(0)));
  lower_to(enough, job.node_size.memory_bytes);
  if (enough > had) finding.request = memory_request(enough.value_or(0), job);
  return finding;
}

}  // namespace

constinit const Rule memory_pressure{
    .name = "memory-pressure",
    .help =
        "The job waited for memory at least 10% of the time (`advice.most_memory_wait`). Where the kernel does not report such waits: a tenth of the job's memory was swapped out, and a fifth of its CPUs were idle.",
    .kind = Rule::shortage,
    .about = Topic::memory,
    .explains = Topic::any,
    .thresholds = {&most_memory_wait},
    .find = find_memory_pressure};

}  // namespace crossjack::findings
