#include "analysis/judge.h"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/findings/sizing.h"
#include "model/text.h"

namespace crossjack {
namespace {

// How it ended, where that is not well.
std::string ending(const Report& job) {
  if (job.state == "COMPLETED" || !job.end_time) return "";
  if (job.state == "CANCELLED") return "It was cancelled. ";
  if (job.state == "NODE_FAIL") return "A node failed under it. ";
  if (job.state != "FAILED") return fmt::format("It ended as {}. ", job.state);
  if (!job.parts.empty()) return "Part of it failed. ";
  if (job.signal) return fmt::format("It was killed by signal {:.0f}. ", *job.signal);
  return job.exit_code > 0.0 ? fmt::format("It failed with exit code {:.0f}. ", *job.exit_code)
                             : "It failed. ";
}

// What there is to say of a job without findings.
std::string plain_verdict(const Report& job, const findings::Limits& limits) {
  if (job.coverage && *job.coverage < limits.least_coverage)
    return "Too little was measured to judge its use.";
  if (!findings::can_judge(job, limits))
    return job.end_time ? "It was too short to judge." : "It has only just started.";
  const Figure cpus = findings::cpus_asked_for(job);
  if (!job.cpu.mean_busy)
    return job.end_time ? "Its use was not measured." : "Its use is not known until it ends.";
  if (!cpus) {
    const std::string memory =
        job.memory.peak_bytes ? " and needed " + format_bytes(*job.memory.peak_bytes) : "";
    return fmt::format("It kept {:.1f} CPUs busy{}.", *job.cpu.mean_busy, memory);
  }
  const double busy = (job.parts.empty() ? *job.cpu.mean_busy / *cpus : job.cpu.efficiency.value_or(0));
  if (busy < limits.low_cpu_efficiency)
    return fmt::format("Its {} busy {} of the time; see what it waits for.",
                       *cpus == 1 ? "CPU was" : "CPUs were", format_percent(busy));
  if (!job.end_time) return "So far it keeps its CPUs busy.";
  return job.state == "COMPLETED" ? "It used its CPUs well; nothing to change."
                                  : "Until then it used its CPUs well.";
}

void give_verdict(Report& job, const findings::Limits& limits) {
  if (!job.start_time) {
    job.verdict = job.end_time ? "It ended before it started." : "It has not started yet.";
  } else if (job.findings.empty()) {
    job.verdict = ending(job) + plain_verdict(job, limits);
  } else {
    const Finding& first = job.findings.front();
    job.verdict = (findings::is_failure(first) ? "" : ending(job)) + first.headline;
  }
}

// A script has one --mem. A CPU finding's keeps the job safe with fewer CPUs, a memory finding's is
// about memory itself, and the larger of the two serves both.
void keep_one_memory_line(std::vector<Finding>& found) {
  constexpr std::string_view option = "#SBATCH --mem=";
  std::string largest;
  for (const Finding& finding : found)
    for (const std::string& line : finding.fix)
      if (line.starts_with(option) && (largest.empty() || parse_size(line.substr(option.size())) >
                                                              parse_size(largest.substr(option.size()))))
        largest = line;
  const auto about_memory = [](const Finding& finding) {
    return finding.rule.ends_with("-memory") && !finding.fix.empty();
  };
  const auto keeper = std::ranges::find_if(found, about_memory);
  if (keeper == found.end()) return;
  for (Finding& finding : found)
    std::erase_if(finding.fix, [&](const std::string& line) { return line.starts_with(option); });
  keeper->fix.push_back(largest);
}

// A job that died early shows little of what it would have used.
void drop_waste_after_oom(std::vector<Finding>& found) {
  if (!found.empty() && found.front().rule == "out-of-memory")
    std::erase_if(found, [](const Finding& finding) { return !findings::is_failure(finding); });
}

void set_findings(Report& job, std::vector<Finding> found, const findings::Limits& limits) {
  job.findings = std::move(found);
  drop_waste_after_oom(job.findings);
  keep_one_memory_line(job.findings);
  give_verdict(job, limits);
}

std::vector<Finding> failures_among(const std::vector<Report>& tasks) {
  std::map<std::string, std::vector<std::pair<const Report*, const Finding*>>> by_rule;
  for (const Report& task : tasks)
    for (const Finding& finding : task.findings)
      if (findings::is_failure(finding)) by_rule[finding.rule].emplace_back(&task, &finding);
  std::vector<Finding> failures;
  for (const auto& [rule, cases] : by_rule) {
    const auto worst = std::ranges::max(cases, {}, [](const auto& each) { return each.second->amount; });
    Finding& failure = failures.emplace_back(*worst.second);
    failure.headline =
        fmt::format("{} of its tasks ran out of {}.", cases.size(), rule == "timeout" ? "time" : "memory");
    failure.message = fmt::format("Task {}: {}", worst.first->id, failure.message);
  }
  return failures;
}

// Judges a task that has the most of everything that any task had.
std::vector<Finding> waste_in_all(const std::vector<Report>& tasks, const findings::Limits& limits) {
  Report most = std::ranges::max(tasks, {}, findings::cpu_demand);
  for (const Report& task : tasks) {
    if (!task.start_time) continue;
    if (task.state != "COMPLETED" || !task.memory.peak_bytes || !task.cpu.seconds) return {};
    for (const auto figure : {&MemoryUse::peak_bytes, &MemoryUse::fullest_node_bytes, &MemoryUse::swap_bytes,
                              &MemoryUse::oom_kills})
      raise_to(most.memory.*figure, task.memory.*figure);
    most.memory.spike_may_be_missed |= task.memory.spike_may_be_missed;
    raise_to(most.cpu.peak_busy, task.cpu.peak_busy);
    raise_to(most.elapsed_seconds, task.elapsed_seconds);
    lower_to(most.coverage, task.coverage);
  }
  auto waste = findings::find_all(most, limits);
  std::erase_if(waste, findings::is_failure);
  for (Finding& finding : waste) finding.message = "Going by the tasks that needed most: " + finding.message;
  return waste;
}

}  // namespace

void judge_single(Report& job, const findings::Limits& limits) {
  set_findings(job, findings::find_all(job, limits), limits);
}

// The last run shows how the job uses CPUs, but memory must fit every run, and an earlier one may have
// done part of the work.
void judge_requeued(Report& job, const findings::Limits& limits) {
  const auto last =
      std::find_if(job.runs.rbegin(), job.runs.rend(), [](const Report& run) { return run.start_time; });
  Report evidence = last == job.runs.rend() ? job.runs.back() : *last;
  evidence.memory.fullest_node_bytes = job.memory.fullest_node_bytes;
  evidence.memory.peak_bytes = job.memory.peak_bytes;
  evidence.memory.spike_may_be_missed = job.memory.spike_may_be_missed;
  if (evidence.state == "COMPLETED") evidence.elapsed_seconds = job.elapsed_seconds;
  set_findings(job, findings::find_all(evidence, limits), limits);
}

// All tasks share one request. It must rise if any task failed for it, and may fall only as far as suits
// every one of them.
void judge_array(Report& job, const findings::Limits& limits) {
  std::vector<Finding> found = failures_among(job.parts);
  if (job.end_time) std::ranges::move(waste_in_all(job.parts, limits), std::back_inserter(found));
  set_findings(job, std::move(found), limits);
}

// Each component has its own request.
void judge_heterogeneous(Report& job, const findings::Limits& limits) {
  for (const Report& component : job.parts) {
    for (Finding finding : component.findings) {
      finding.headline = fmt::format("{}: {}", component.id, finding.headline);
      finding.message = fmt::format("Component {}: {}", component.id, finding.message);
      job.findings.push_back(std::move(finding));
    }
  }
  std::stable_partition(job.findings.begin(), job.findings.end(), findings::is_failure);
  give_verdict(job, limits);
}

}  // namespace crossjack
