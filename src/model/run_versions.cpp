#include "model/run_versions.h"

#include <algorithm>
#include <map>

namespace crossjack {
namespace {

std::map<std::string_view, const StepRecord*> steps_by_name(const Run& run) {
  std::map<std::string_view, const StepRecord*> steps;
  for (const StepRecord& step : run.steps) steps.emplace(step.name, &step);
  return steps;
}

Run without_use(Run run) {
  run.steps.clear();
  run.cpu_seconds = run.cpu_user_seconds = run.cpu_system_seconds = std::nullopt;
  run.recorded_at = 0;
  run.has_all_steps = run.with_whole_job = false;
  return run;
}

Run with_known_steps(Run reading, const Run& stored) {
  // A saved file may have folded the steps into one, which is no step of Slurm's.
  const auto is_slurms = [](const StepRecord& step) { return step.ended_at && step.name != "all"; };
  if (reading.steps.empty() && stored.ended_at && reading.ended_at) {
    reading.steps = stored.steps;
    std::tie(reading.cpu_seconds, reading.cpu_user_seconds, reading.cpu_system_seconds) =
        std::tie(stored.cpu_seconds, stored.cpu_user_seconds, stored.cpu_system_seconds);
    return reading;
  }
  const auto read = steps_by_name(reading);
  std::vector<StepRecord> steps;
  for (const StepRecord& step : stored.steps)
    if (is_slurms(step) && !read.contains(step.name)) steps.push_back(step);
  if (steps.empty()) return reading;
  if (reading.ended_at) {
    // The stored totals are of all the steps only if the reading has no new one.
    const bool adds_none = stored.ended_at && steps.size() + read.size() == stored.steps.size();
    for (const StepRecord& step : steps) add_to(reading.cpu_seconds, step.cpu_seconds);
    if (adds_none) reading.cpu_seconds = stored.cpu_seconds;
    reading.cpu_user_seconds = adds_none ? stored.cpu_user_seconds : std::nullopt;
    reading.cpu_system_seconds = adds_none ? stored.cpu_system_seconds : std::nullopt;
  }
  std::ranges::move(reading.steps, std::back_inserter(steps));
  std::ranges::stable_sort(steps, {}, &StepRecord::started_at);
  reading.steps = std::move(steps);
  return reading;
}

}  // namespace

bool awaits_steps(const Run& run) {
  // sacct gives a step that has not ended the end and state of its job, and no figures.
  const auto is_awaited = [&](const StepRecord& step) {
    if (step.ended_at != run.ended_at || step.cpu_seconds || step.largest_task_bytes || step.read_bytes)
      return false;
    // A killed step can take minutes to end. That of a dead node ends when the node is back, if ever.
    const bool matters = step.name != "extern" && run.state != JobState::resizing && step.started_at &&
                         step.ended_at && *step.ended_at - *step.started_at > 10 * minute;
    return run.recorded_at < run.ended_at.value_or(0) + (matters ? day : 10 * minute);
  };
  return run.has_all_steps && run.ended_at && std::ranges::any_of(run.steps, is_awaited);
}

bool is_final(const Run& run) {
  return run.has_all_steps && run.ended_at && run.recorded_at > *run.ended_at + 10 && !awaits_steps(run);
}

bool may_be_cut(const Run& run) {
  // A saved file's record counts as made at its job's end.
  return run.scheduler->has_steps && run.started_at && run.ended_at && run.recorded_at > *run.ended_at &&
         !run.has_all_steps && !run.with_whole_job;
}

bool confirms(const Run& reading, const Run& stored) {
  const auto known = steps_by_name(stored);
  const auto is_known = [&](const StepRecord& step) {
    const auto found = known.find(step.name);
    return found != known.end() && *found->second == step;
  };
  return std::ranges::all_of(reading.steps, is_known) && without_use(reading) == without_use(stored);
}

bool figures_differ(const Run& a, const Run& b) {
  const auto figures = [](const Run& run) {
    return std::tuple(run.state, std::string_view(run.account), run.started_at, run.ended_at,
                      run.elapsed_seconds, run.cpus, run.memory_bytes, run.cpu_seconds, run.steps.size());
  };
  return figures(a) != figures(b);
}

Run with_what_is_known(Run reading, const Run& stored) {
  // Records from before a site began to account for GPUs go on showing none.
  // A saved file, or a job's provisional first record, may lack them for other reasons.
  const bool is_firm = is_final(stored) || (!stored.ended_at && stored.elapsed_seconds > minute);
  if (is_firm && stored.started_at && !stored.gpus && reading.gpus == 0.0) reading.gpus.reset();
  // sacctmgr closes a runaway at its start, and only the stored record shows that it had run.
  const bool had_run = !stored.ended_at ? stored.elapsed_seconds > 2 * minute : !stored.elapsed_seconds;
  if (stored.started_at && had_run && reading.ended_at && reading.ended_at == reading.started_at)
    reading.elapsed_seconds.reset();
  return with_known_steps(std::move(reading), stored);
}

}  // namespace crossjack
