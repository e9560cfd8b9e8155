#include "analysis/report/resized_report.h"

#include <algorithm>
#include <span>

#include "analysis/report/combine.h"
#include "analysis/report/lost_step.h"
#include "analysis/report/resize.h"

namespace crossjack {
namespace {

bool is_before_resize(const Report& run) { return run.state == JobState::resizing; }

std::span<const Report> runs_since_last_start(const Report& job) {
  std::size_t first = job.runs.size() - 1;
  while (first > 0 && is_before_resize(job.runs[first - 1])) --first;
  return std::span(job.runs).subspan(first);
}

// A step that spans a resize is in several runs.
std::vector<StepReport> steps_of(std::span<const Report> sizes, const Report& job) {
  std::vector<StepReport> steps;
  std::map<std::string, std::size_t> places;
  for (const Report& size : sizes) {
    for (const StepReport& piece : size.steps) {
      const auto [place, is_new] = places.try_emplace(piece.name, steps.size());
      StepReport& step = is_new ? steps.emplace_back(piece) : steps[place->second];
      if (is_new) continue;
      add_to(step.elapsed_seconds, piece.elapsed_seconds);
      // An agent's figures of a step are whole in its first piece.
      if (step.source == source::scheduler)
        static_cast<Use&>(step) = combine({&step, &piece}, Arrangement::in_turn);
    }
  }
  // Accounting ends these at the resize, but the batch and extern steps last as long as the job.
  for (StepReport& step : steps) {
    if (step.state != JobState::resizing) continue;
    const bool lasts = step.name == "batch" || step.name == "extern";
    step.state = lasts && !job.end_time ? JobState::running : JobState::none;
    step.elapsed_seconds = lasts ? time_since_last_start(job) : std::nullopt;
  }
  return steps;
}

}  // namespace

std::size_t count_resizes(const Report& job) {
  return static_cast<std::size_t>(std::ranges::count_if(job.runs, is_before_resize));
}

bool was_resized(const Report& job) { return job.resized || count_resizes(job) > 0; }

Figure time_since_last_start(const Report& job) {
  if (job.runs.empty()) return job.elapsed_seconds;
  Figure time;
  for (const Report& run : runs_since_last_start(job)) add_to(time, run.elapsed_seconds);
  return time;
}

bool lacks_resized_steps(const Report& job, const JobPart& part) {
  const auto from = job.sources.find("cpu");
  if (from != job.sources.end() && from->second != source::scheduler && from->second != source::mixed &&
      job.coverage >= 0.98)
    return false;
  // Where the first record is missing, so are the steps that began with it.
  return part.front().follows_resize || std::ranges::any_of(part, [](const MeasuredRun& run) {
           return std::ranges::any_of(run.record.steps, is_lost_in_resize) ||
                  has_step_without_figures(run.record);
         });
}

void forget_efficiencies(Report& job) {
  const auto rests_on_accounting = [&](const char* figure) {
    const auto from = job.sources.find(figure);
    return from != job.sources.end() && (from->second == source::scheduler || from->second == source::mixed);
  };
  if (rests_on_accounting("cpu")) job.cpu.efficiency = job.cpu.mean_busy = std::nullopt;
  if (rests_on_accounting("memory")) job.memory.efficiency.reset();
  for (Report& size : job.runs) forget_efficiencies(size);
}

bool has_only_least_memory(const Report& job) {
  return job.resized && job.memory.peak_bytes && job.memory.allocated_bytes && !job.memory.efficiency;
}

void complete_resized(Report& total, const JobPart& part) {
  if (!total.runs.empty()) {
    total.steps = steps_of(runs_since_last_start(total), total);
    Figure allocated_seconds;
    for (const Report& run : total.runs) {
      raise_to(total.node_count, run.node_count);
      if (run.end_time) add_to(allocated_seconds, product(run.cpu.allocated, run.elapsed_seconds));
    }
    // Accounting's CPU time is of the whole job, even if no step ended at one of its sizes.
    if (!total.coverage && total.cpu.seconds) {
      total.cpu.allocated_seconds = allocated_seconds;
      total.cpu.efficiency = efficiency(total.cpu.seconds, allocated_seconds);
    }
    const Figure mean_cpus = ratio(allocated_seconds, total.elapsed_seconds);
    if (total.end_time) total.cpu.mean_busy = product(total.cpu.efficiency, mean_cpus);
  }
  if (part.front().follows_resize)
    total.notes.emplace_back("It was resized, and the record of the time before that is not among these.");
  if (lacks_resized_steps(total, part))
    total.notes.emplace_back(fmt::format(
        "{} keeps no figures of steps that are running when a job is resized, such as the batch script, so the job may have used more CPU time and memory than this.",
        total.scheduler->title));
}

}  // namespace crossjack
