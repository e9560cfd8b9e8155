#include "analysis/alerts/jobs_alike.h"

#include <algorithm>
#include "analysis/alerts/measures.h"

namespace crossjack::alerts {

JobsAlike::JobsAlike(std::vector<const JobFacts*> all, const findings::Limits& site_limits)
    : jobs(std::move(all)), limits(site_limits) {
  const auto known = [](double value) { return std::isnan(value) ? std::nullopt : Figure(value); };
  const auto most = [&](auto measure) { return known(highest_of(jobs, measure)); };
  const JobFacts& job = worst();
  largest.scheduler = job.origin->scheduler;
  largest.state = has(JobState::out_of_memory) ? JobState::out_of_memory : JobState::completed;
  largest.node_count = job.nodes;
  largest.cpu.allocated = known(job.cores);
  largest.gpu.allocated = known(job.gpus);
  largest.memory.allocated_bytes = known(job.allocated_bytes);
  largest.time_limit_seconds = known(job.time_limit);

  // With a strict start, `elapsed` is only a part of the run.
  largest.elapsed_seconds = most([](const JobFacts& each) {
    return std::max(each.elapsed, static_cast<Seconds>(each.ended_at) - each.started_at);
  });
  largest.cpu.mean_busy =
      most([](const JobFacts& each) { return or_else(each.cpu_demand, each.cpu_seconds / each.elapsed); });
  if (std::ranges::all_of(jobs, [](const JobFacts* each) { return each->peak_busy_cpus >= 0; }))
    largest.cpu.peak_busy = most(&JobFacts::peak_busy_cpus);
  largest.memory.peak_bytes = most(&JobFacts::used_bytes);
  largest.memory.fullest_node_bytes = most(&JobFacts::fullest_node_bytes);
  largest.memory.swap_bytes = most(&JobFacts::swap_bytes);
  const Figure tasks = most(&JobFacts::tasks);
  assumes_tasks = job.nodes > 1 && !(tasks >= job.nodes);
  largest.steps.emplace_back().tasks = assumes_tasks ? largest.cpu.allocated : tasks;
}

bool JobsAlike::has(JobState state) const { return std::ranges::count(jobs, state, &JobFacts::state) > 0; }

}  // namespace crossjack::alerts
