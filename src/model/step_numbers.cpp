#include "model/step_numbers.h"

#include <cmath>
#include <map>

#include "base/text.h"

namespace crossjack {

bool is_numbered(const StepRecord& step) { return !step.name.empty() && is_digit(step.name.front()); }

std::optional<std::uint32_t> missing_step(const Run& run, std::uint32_t most_failed_launches) {
  // The components of a heterogeneous job share their numbers, as do the records of a resized one.
  if (!run.started_at || is_component_id(run.id) || run.state == JobState::resizing ||
      run.submitted_at > *run.started_at)
    return std::nullopt;
  std::map<std::uint32_t, const StepRecord*> numbered;
  Seconds explained = 0;
  for (const StepRecord& step : run.steps) {
    if (!is_numbered(step)) continue;
    const auto number = to_number<std::uint32_t>(step.name);
    if (!number) return std::nullopt;
    numbered.emplace(*number, &step);
    explained += step.elapsed_seconds.value_or(0);
  }
  // A step that could not be started has used up its number too, but no time.
  std::uint32_t expected = 0;
  Figure free_from = run.started_at;
  for (const auto& [number, step] : numbered) {
    const bool had_time = step->started_at && free_from && !run.undated
                              ? std::abs(*step->started_at - *free_from) > minute
                              : step->elapsed_seconds && run.elapsed_seconds > explained + minute;
    if (number > expected && (had_time || number - expected > most_failed_launches)) return expected;
    expected = number + 1;
    free_from = step->ended_at;
  }
  return std::nullopt;
}

}  // namespace crossjack
