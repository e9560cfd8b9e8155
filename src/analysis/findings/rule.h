#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/findings/limits.h"
#include "model/report.h"

namespace crossjack::findings {

// One plain job, array task or component, as the rules see it.
struct Case {
  const Report& job;
  const Limits& limits;
  Request changed;  // By the findings so far.

  // Whether it ran for long enough, and enough of that is known, to judge what it left unused.
  [[nodiscard]] bool can_judge() const;
  [[nodiscard]] bool can_judge_cpus() const;
  [[nodiscard]] Seconds seconds() const { return job.elapsed_seconds.value_or(0); }
  [[nodiscard]] double hours() const { return seconds() / hour; }
};

// A rule has no clock and no storage. Its message goes on from its evidence, and its fix has only the lines
// that its request does not give.
using Rule = std::optional<Finding>(const Case& given);

Rule grew_out_of_memory, out_of_memory, timeout, memory_pressure, too_little_memory, io_wait, idle_allocation,
    unused_nodes, node_imbalance, idle_start, idle_tail, too_many_threads, serial_code, few_threads,
    idle_cpus, fragmentation, growing_memory, too_much_memory, too_much_time, unused_gpu, some_unused_gpus,
    gpu_starved_by_io, gpu_starved_by_cpu, gpu_idle_stretches, smaller_gpu, low_gpu_utilization,
    too_many_cpus_per_gpu, too_much_memory_per_gpu;

// Where only sacct knows of a job, and its steps kept some of its nodes busy: how many those are. Of the
// others nothing is known, since sacct does not see what is started over ssh.
Figure nodes_on_record(const Case& given);

// It was idle and held no more memory than a shell does, so it shows nothing of what it would need.
bool never_got_going(const Case& given);

// About many jobs: the tasks of an array, or the jobs of one user and name.
std::optional<Finding> short_jobs(const std::vector<const Report*>& jobs, const Limits& limits);

// About all runs of one HTCondor job.
std::optional<Finding> lost_to_eviction(const Report& job, const Limits& limits);

// The causes without their echoes, in no order, and with their requests not yet worded.
std::vector<Finding> find_all(const Report& job, const Limits& limits);

// Whether the rule asks for less, which is safe for an array only if it suits every task.
bool shrinks_request(std::string_view rule);
// Whether it asks for more, which an array needs if any one task does.
bool needs_more(const Finding& finding);
std::vector<std::string> rule_names();

// Failures first, and then the costliest.
bool matters_more(const Finding& left, const Finding& right, const Limits& limits);
// In core-hours, with memory and GPUs at the site's rates.
double weight_of(const Cost& cost, const Limits& limits);
void add_to(Cost& sum, const Cost& term);
using crossjack::add_to;

}  // namespace crossjack::findings
