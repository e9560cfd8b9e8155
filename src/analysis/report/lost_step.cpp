#include "analysis/report/lost_step.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "model/spans.h"
#include "model/step_numbers.h"

namespace crossjack {
namespace {

bool has_figures(const StepRecord& step) {
  return step.cpu_seconds || step.largest_task_bytes || step.read_bytes || step.write_bytes;
}

// A step that could not be launched ends within seconds.
bool lasted(const StepRecord& step, const Run& run) {
  Figure length = step.elapsed_seconds;
  if (step.started_at) length = step.ended_at.value_or(run.ended_at.value_or(0)) - *step.started_at;
  if (!length && step.name == "batch") length = run.elapsed_seconds;
  return length >= std::clamp(run.elapsed_seconds.value_or(0) / 10, 10.0, minute);
}

const StepRecord* step_without_figures(const Run& run) {
  if (std::ranges::none_of(run.steps, has_figures)) return nullptr;
  const auto found = std::ranges::find_if(run.steps, [&](const StepRecord& step) {
    const bool does_work = is_numbered(step) || step.name == "batch" || step.name == "interactive";
    return does_work && !has_figures(step) && lasted(step, run);
  });
  return found == run.steps.end() ? nullptr : &*found;
}

// In which any of its numbered steps ran.
Seconds time_in_steps(const Run& run) {
  std::vector<Span> lives;
  Seconds time = 0;
  for (const StepRecord& step : run.steps) {
    if (!is_numbered(step)) continue;
    if (step.started_at && step.ended_at) lives.push_back({*step.started_at, *step.ended_at});
    time += step.elapsed_seconds.value_or(0);
  }
  std::ranges::sort(lives, {}, &Span::from);
  Timestamp counted_until = 0;
  for (const Span& life : lives) {
    time += std::max(0.0, life.to - std::max(life.from, counted_until));
    counted_until = std::max(counted_until, life.to);
  }
  return time;
}

// Then an absent step cannot have done much.
bool steps_account_for_most(const Run& run) {
  constexpr double most_of_cpus = 0.6;
  constexpr double most_of_time = 0.75;
  return ratio(run.cpu_seconds, product(run.cpus, run.elapsed_seconds)) >= most_of_cpus ||
         ratio(time_in_steps(run), run.elapsed_seconds) >= most_of_time;
}

// The name of a step whose row was lost or purged; empty if there is no sign of one.
std::string absent_step(const Run& run) {
  if (std::ranges::none_of(run.steps, is_numbered) || is_component_id(run.id)) return "";
  const bool is_batch_job = !run.submission.script.empty() || run.name == "wrap";
  if (is_batch_job && run.elapsed_seconds > minute &&
      std::ranges::count(run.steps, "batch", &StepRecord::name) == 0)
    return "batch";
  const auto number = missing_step(run, std::numeric_limits<std::uint32_t>::max());
  return number ? std::to_string(*number) : "";
}

LostStep step_lost(const Run& run, std::string_view name, std::string_view how, bool is_in_cpu_time) {
  return {
      fmt::format("{}'s accounting has no {} of {}, so it cannot tell the job's {}.", run.scheduler->title,
                  how, name == "batch" ? "the batch step" : fmt::format("step {}", name.substr(0, 40)),
                  is_in_cpu_time ? "memory use" : "CPU time and memory use"),
      is_in_cpu_time};
}

}  // namespace

std::optional<LostStep> lost_step_of(const Run& run) {
  if (!run.scheduler->has_steps || !run.started_at || !run.ended_at) return std::nullopt;
  Figure cpu_of_steps;
  for (const StepRecord& step : run.steps) add_to(cpu_of_steps, step.cpu_seconds);
  if (const StepRecord* step = step_without_figures(run))
    return step_lost(run, step->name, "figures", run.cpu_seconds && !cpu_of_steps);
  const std::string name = absent_step(run);
  if (name.empty() || steps_account_for_most(run)) return std::nullopt;
  const Seconds rounding = minute + static_cast<double>(run.steps.size());
  return step_lost(run, name, "record", run.cpu_seconds > cpu_of_steps.value_or(0) + rounding);
}

bool has_step_without_figures(const Run& run) { return run.ended_at && step_without_figures(run) != nullptr; }

}  // namespace crossjack
