#include <fmt/core.h>

#include "analysis/sizing/sizing.h"

namespace crossjack::findings {
namespace {

constexpr double clear_excess = 1.1;

// An upper estimate proves nothing, but one task's peak does.
Figure surely_needed_on_a_node(const Report& job) {
  Figure surely = job.memory.upper_estimate ? std::nullopt : job.memory.fullest_node_bytes;
  if (const auto from = job.sources.find("memory");
      from != job.sources.end() && from->second == source::scheduler) {
    for (const StepReport& step : job.steps) raise_to(surely, step.largest_task_bytes);
    return surely;
  }
  // Memory can come with CPUs, and nothing tells how an unconfined job's were spread over its nodes.
  const bool is_even = job.submission.options.contains("mem");
  return is_even || ratio(job.memory.peak_bytes, job.memory.allocated_bytes) > clear_excess ? surely
                                                                                            : std::nullopt;
}

// Only where a site does not enforce memory can a job do this and live.
std::optional<Finding> find_too_little_memory(const Case& given) {
  const Report& job = given.job;
  const Figure had = memory_per_node(job);
  if (job.scheduler->has_slots || !had) return std::nullopt;
  const Figure surely = surely_needed_on_a_node(job);
  if (!(surely > *had * clear_excess)) return std::nullopt;
  return Finding{
      .headline =
          fmt::format("It used {:.1f} times the memory that it asked for.", surely.value_or(0) / *had),
      .evidence = fmt::format("It needed {} of {}{}.", format_bytes(surely.value_or(0)), format_bytes(*had),
                              node_count(job) > 1 ? " on a node" : ""),
      .message =
          job.is_command()
              ? "As a job, it would be killed where limits are enforced."
              : "It took that from other jobs on its node, and would be killed where limits are enforced.",
      .request = memory_request(round_up_memory(memory_needed(job, given.limits).value_or(*had)), job,
                                given.changed),
      .cost = {.gb_hours = (surely.value_or(0) - *had) / gibibyte * given.hours()}};
}

}  // namespace

constinit const Rule too_little_memory{
    .name = "too-little-memory",
    .help =
        "The job used over 10% more memory on a node than it had asked for, which is possible only where limits are not enforced. An upper estimate of its memory does not count, but one task's peak does.",
    .kind = Rule::shortage,
    .about = Topic::memory,
    .explains = Topic::memory,
    .find = find_too_little_memory};

}  // namespace crossjack::findings
