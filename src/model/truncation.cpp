#include "model/truncation.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

namespace crossjack {
namespace {

// A job that started after the period has that period's end as its own.
Span span_on_record(const Run& run) {
  const Timestamp start = run.started_at.value_or(0);
  return {start, std::max(start, run.ended_at.value_or(run.recorded_at))};
}

Seconds suspension_in(const Run& run) {
  const Seconds length = span_on_record(run).length();
  return std::max(0.0, length - run.elapsed_seconds.value_or(length));
}

bool has_memory_figures(const Run& run) {
  return std::ranges::any_of(run.steps,
                             [](const StepRecord& step) { return step.largest_task_bytes.has_value(); });
}

// Each part has the steps that touch its period, and their CPU time.
void join_steps(Run& run, const Run& part, bool has_gap) {
  const bool own_are_measured = has_memory_figures(run);
  const bool others_are_measured = has_memory_figures(part);
  bool cpu_is_lost = !run.cpu_seconds && !part.cpu_seconds;
  std::map<std::string, std::size_t> places;
  for (const StepRecord& step : run.steps) places.emplace(step.name, places.size());
  const std::size_t own = run.steps.size();
  for (const StepRecord& step : part.steps) {
    const auto place = places.find(step.name);
    if (place == places.end()) {
      run.steps.push_back(step);
      continue;
    }
    StepRecord& known = run.steps[place->second];
    const StepRecord before = known;
    if (step.largest_task_bytes && !known.largest_task_bytes) known = step;
    widen(known, before);
    widen(known, step);
  }
  std::ranges::stable_sort(run.steps, {}, &StepRecord::started_at);
  const bool may_lack_steps = has_gap && std::ranges::any_of(run.steps, [](const StepRecord& step) {
                                return step.name != "batch" && step.name != "extern";
                              });
  if (may_lack_steps || (!others_are_measured && run.steps.size() > own) ||
      (!own_are_measured && run.steps.size() > part.steps.size()))
    for (StepRecord& step : run.steps) step.largest_task_bytes = step.all_tasks_bytes = std::nullopt;

  if (part.cpu_seconds > run.cpu_seconds)
    std::tie(run.cpu_seconds, run.cpu_user_seconds, run.cpu_system_seconds) =
        std::tie(part.cpu_seconds, part.cpu_user_seconds, part.cpu_system_seconds);
  Seconds of_steps = 0;
  for (const StepRecord& step : run.steps) of_steps += step.cpu_seconds.value_or(0);
  cpu_is_lost |= may_lack_steps;
  if (!cpu_is_lost && run.cpu_seconds >= of_steps - static_cast<double>(run.steps.size())) return;
  run.cpu_seconds = cpu_is_lost ? std::nullopt : Figure(of_steps);
  run.cpu_user_seconds = run.cpu_system_seconds = std::nullopt;
}

}  // namespace

bool outlasts_running_time(const Run& run) {
  const Figure least = ratio(run.cpu_seconds, run.cpus);
  return least && run.elapsed_seconds &&
         *least > std::max(*run.elapsed_seconds, span_on_record(run).length()) * 1.1 + minute &&
         *least <= run.time_limit_seconds.value_or(365 * day) * 1.1 + minute;
}

void widen(StepRecord& step, const StepRecord& copy) {
  if (step.started_at && step.ended_at && copy.started_at && copy.ended_at) {
    lower_to(step.started_at, copy.started_at);
    raise_to(step.ended_at, copy.ended_at);
  }
  if (step.elapsed_seconds) raise_to(step.elapsed_seconds, copy.elapsed_seconds);
}

bool widen(Run& run, const Run& copy) {
  if (!run.scheduler->has_steps || run.undated || copy.undated || !run.started_at || !copy.started_at)
    return false;
  const Span own = span_on_record(run);
  Span other = span_on_record(copy);
  // A record from before the end may be a runaway's, which counts on.
  if (!copy.ended_at) other.to = std::min(other.to, own.to);
  const Cuts own_cuts = run.cuts;
  const Cuts other_cuts = copy.cuts;
  const Span whole{std::min(own.from, other.from), std::max(own.to, other.to)};
  const bool own_is_all = own.from == whole.from && own.to == whole.to;
  const bool other_is_all = other.from == whole.from && other.to == whole.to;
  // A step's end, or a rounded one, can stand for the job's.
  const bool agree =
      copy.ended_at ? std::abs(own.from - other.from) + std::abs(own.to - other.to) <= 1 : own_is_all;
  if (agree) {
    if (copy.ended_at)
      run.cuts = {own_cuts.start || other_cuts.start, own_cuts.end || other_cuts.end,
                  own_cuts.either || other_cuts.either};
    return false;
  }
  Cuts cuts = own_cuts;
  if (!own_is_all) {
    const Seconds overlap = std::min(own.to, other.to) - std::max(own.from, other.from);
    const Seconds suspension = other_is_all && copy.ended_at ? suspension_in(copy)
                               : overlap > 0 ? std::max(suspension_in(run), suspension_in(copy))
                                             : suspension_in(run) + suspension_in(copy);
    if (other.from < own.from) cuts.start = other_cuts.start;
    if (other.to > own.to) cuts.end = other_cuts.end;
    if (other_is_all && copy.ended_at) cuts = other_cuts;
    run.started_at = whole.from;
    if (run.ended_at) run.ended_at = whole.to;
    run.recorded_at = std::max(run.recorded_at, whole.to);
    run.elapsed_seconds = std::max(0.0, whole.length() - suspension);
  }
  // `-E 23:59:59` leaves out a second.
  if (copy.ended_at) join_steps(run, copy, std::max(own.from, other.from) > std::min(own.to, other.to) + 1);
  cuts.either = (own_cuts.either || other_cuts.either) && outlasts_running_time(run);
  run.cuts = cuts;
  return true;
}

}  // namespace crossjack
