#include "schedulers/slurm/job_rows.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"
#include "model/truncation.h"
#include "schedulers/slurm/dialect.h"
#include "schedulers/slurm/fields.h"

namespace crossjack::slurm {
namespace {

using RunRow = JobRows::RunRow;

// Steps take time to end, so they can outlast their job.
constexpr Seconds step_overhang = 2 * minute;

Figure length_of(const StepRecord& step) {
  return step.started_at && step.ended_at ? *step.ended_at - *step.started_at : step.elapsed_seconds;
}

bool could_be_of(const StepRecord& step, const Run& run) {
  if (!run.started_at) return false;
  if (!step.started_at || run.undated)
    return !run.elapsed_seconds || length_of(step) <= *run.elapsed_seconds + step_overhang;
  return step.ended_at.value_or(*run.started_at) >= *run.started_at &&
         *step.started_at <= run.ended_at.value_or(*step.started_at);
}

bool is_step_zero(const RunRow& row, const RunRow& job) {
  if (!row.as_step || !could_be_of(row.as_step->step, job.run)) return false;
  if (std::ranges::count(row.steps, "batch", [](const StepRow& each) { return each.step.name; }) > 0 &&
      row.kind != RowKind::step)
    return false;
  const bool is_repeat = std::tie(row.run.name, row.run.elapsed_seconds, row.run.cpu_seconds) ==
                         std::tie(job.run.name, job.run.elapsed_seconds, job.run.cpu_seconds);
  if (row.kind == RowKind::step) return !is_repeat || !row.run.steps.empty();
  // The columns tell nothing, but a job that has completed is not run again without a batch step.
  return job.run.state == JobState::completed && !job.steps.empty() && !is_repeat;
}

auto worth_of(const StepRecord& step) {
  return std::tuple(step.ended_at.has_value() || has_ended(step.state), step.largest_task_bytes.has_value(),
                    step.cpu_seconds.has_value());
}

// Leaves one row of each step. With `renames`, a second step 1 is step 10 if there is a step 9: a spreadsheet
// has dropped the zero.
void drop_repeated_steps(std::vector<StepRow>& steps, bool renames) {
  if (steps.size() < 2) return;
  std::set<std::string> names;
  if (renames && steps.size() > 10)
    for (const StepRow& row : steps) names.insert(row.step.name);
  // Of two with one name, the earlier has kept its own.
  if (!names.empty() && names.size() < steps.size())
    std::ranges::stable_sort(steps, {}, [](const StepRow& row) { return row.step.started_at; });
  std::map<std::string, std::size_t> places;
  std::size_t kept = 0;
  for (StepRow& row : steps) {
    std::string& name = row.step.name;
    for (auto number = names.empty() ? 0 : to_number<std::uint32_t>(name).value_or(0);
         number > 0 && number < JobRows::most_steps && places.contains(name); number *= 10) {
      const std::string before = std::to_string(number * 10 - 1);
      const bool is_next = !row.step.started_at && steps[kept - 1].step.name == before;
      if (!names.contains(before) || (!is_next && steps[places.at(name)].step == row.step)) break;
      name += '0';
    }
    const auto [place, is_new] = places.try_emplace(name, kept);
    kept += is_new ? 1 : 0;
    StepRow& known = steps[place->second];
    if (&known == &row) continue;
    if (!is_new && !renames &&
        (known.step.started_at == row.step.started_at || known.step.ended_at == row.step.ended_at)) {
      widen(row.step, known.step);
      widen(known.step, row.step);
    }
    if (is_new || worth_of(row.step) >= worth_of(known.step)) known = std::move(row);
  }
  steps.resize(kept);
}

// Without Submit, a copy that `sacct -T` has cut is known by its end.
bool is_copy_with_other_start(const Run& a, const Run& b) {
  return a.submitted_at == 0 && b.submitted_at == 0 && !a.undated && !b.undated && a.id == b.id &&
         a.user == b.user && a.state == b.state && a.ended_at == b.ended_at && a.started_at && b.started_at &&
         std::max(a.started_at, b.started_at) < a.ended_at;
}

// Unknown unless every step that lasted has its share.
Figure cpu_of(const std::vector<StepRecord>& steps) {
  Figure sum;
  for (const StepRecord& step : steps) {
    if (!step.cpu_seconds && step.name != "extern" && length_of(step).value_or(minute) >= minute)
      return std::nullopt;
    add_to(sum, step.cpu_seconds);
  }
  return sum > 0.0 ? sum : std::nullopt;
}

void complete(RunRow& row, bool lacks_a_step) {
  Run& run = row.run;
  LostSums lost{lacks_a_step, lacks_a_step};
  if (!row.steps.empty()) run.steps.clear();  // What the job's own row said stands in only for steps.
  run.steps.reserve(row.steps.size());
  Seconds cpu_of_steps = 0;
  for (StepRow& step : row.steps) {
    lost = {lost.memory || step.lost.memory, lost.io || step.lost.io};
    cpu_of_steps += step.step.cpu_seconds.value_or(0);
    run.steps.push_back(std::move(step.step));
  }
  row.steps = std::vector<StepRow>();
  if (row.cpu_is_in_steps && run.ended_at && !lacks_a_step) run.cpu_seconds = cpu_of(run.steps);
  // sacct adds up the steps that it prints, and each file may have had only some.
  if (row.is_merged && run.cpu_seconds &&
      cpu_of_steps > *run.cpu_seconds + static_cast<double>(run.steps.size())) {
    run.cpu_seconds = cpu_of_steps;
    run.cpu_user_seconds = run.cpu_system_seconds = std::nullopt;
  }
  forget(run, lost);
}

}  // namespace

void forget(Run& run, LostSums lost) {
  for (StepRecord& step : run.steps) {
    if (lost.memory) step.largest_task_bytes = step.all_tasks_bytes = std::nullopt;
    if (lost.io) step.read_bytes = step.write_bytes = std::nullopt;
  }
}

void JobRows::add(RunRow&& row) {
  runs_.push_back(std::move(row));
  last_was_stray_ = false;
}

void JobRows::add(StepRow&& step, bool follows) {
  last_was_stray_ |= !follows || runs_.empty();
  std::vector<StepRow>& steps = last_was_stray_ ? strays_ : runs_.back().steps;
  if (steps.size() == most_steps) throw TooManySteps("a job can have {} steps at most", most_steps);
  if (steps.empty()) steps.reserve(2);
  steps.push_back(std::move(step));
}

Timestamp JobRows::latest_start() const {
  return runs_.empty() ? 0 : runs_.back().run.started_at.value_or(0);
}

void JobRows::add_stand_in(const std::string& cluster, const std::string& id) {
  // The batch step lasts as long as its job.
  const StepRecord& longest = std::ranges::max_element(strays_, {}, [](const StepRow& row) {
                                return std::pair(row.step.name == "batch", length_of(row.step));
                              })->step;
  Run run{.scheduler = &dialect, .cluster = cluster, .id = id, .raw_id = id, .state = longest.state};
  run.elapsed_seconds = length_of(longest);
  run.undated = !longest.started_at;
  run.started_at = longest.started_at.value_or(0);
  run.recorded_at = longest.started_at.value_or(0) + run.elapsed_seconds.value_or(0);
  if (run.state == JobState::none || has_ended(run.state)) run.ended_at = run.recorded_at;
  add({.run = std::move(run)});
}

void JobRows::find_steps_zero() {
  constexpr std::size_t most_tried = 100;
  std::vector<RunRow*> jobs;
  for (RunRow& row : runs_)
    if (row.kind != RowKind::step && jobs.size() < most_tried) jobs.push_back(&row);
  if (jobs.empty()) return;
  RunRow* above = jobs.front();
  std::vector<bool> is_step;
  for (RunRow& row : runs_) {
    const auto fits = [&](const RunRow* job) { return job != &row && is_step_zero(row, *job); };
    // A row with a step's cells may have been sorted away from its run, which `deal_steps` then finds.
    is_step.push_back(fits(above) || (row.kind == RowKind::step && std::ranges::any_of(jobs, fits)));
    if (is_step.back()) {
      row.as_step->step.name = "0";
      above->steps.push_back(std::move(*row.as_step));
      std::ranges::move(row.steps, std::back_inserter(above->steps));
    } else if (row.kind != RowKind::step) {
      above = &row;
    }
  }
  std::vector<RunRow> kept;
  for (std::size_t i = 0; i < runs_.size(); ++i)
    if (!is_step[i]) kept.push_back(std::move(runs_[i]));
  runs_ = std::move(kept);
}

bool JobRows::is_in_order() const {
  if (!strays_.empty()) return false;
  return runs_.size() == 1 || std::ranges::all_of(runs_, [](const RunRow& row) {
           const auto is_batch = [](const StepRow& each) { return each.step.name == "batch"; };
           return std::ranges::count_if(row.steps, is_batch) < 2 &&
                  std::ranges::all_of(row.steps,
                                      [&](const StepRow& each) { return could_be_of(each.step, row.run); });
         });
}

// A step goes to the last run that started before it. Without times, it goes to the shortest run that it
// fits.
void JobRows::deal_steps() {
  std::map<Timestamp, RunRow*> by_start;
  std::map<Seconds, RunRow*> by_length;
  std::vector<StepRow> steps;
  for (RunRow& row : runs_) {
    std::ranges::move(std::exchange(row.steps, {}), std::back_inserter(steps));
    if (row.run.started_at && !row.run.undated) by_start.emplace(*row.run.started_at, &row);
    if (row.run.elapsed_seconds) by_length.emplace(*row.run.elapsed_seconds, &row);
  }
  std::ranges::move(strays_, std::back_inserter(steps));
  strays_ = std::vector<StepRow>();
  for (StepRow& step : steps) {
    RunRow* owner = &runs_.back();
    if (const Figure start = step.step.started_at; start && !by_start.empty()) {
      const auto later = by_start.upper_bound(*start);
      owner = (later == by_start.begin() ? later : std::prev(later))->second;
    } else if (const Figure length = length_of(step.step); length && !by_length.empty()) {
      auto fitting = by_length.lower_bound(*length);
      if (fitting == by_length.end() ||
          (fitting != by_length.begin() &&
           *length - std::prev(fitting)->first < std::min(step_overhang, fitting->first - *length)))
        --fitting;
      owner = fitting->second;
    }
    owner->steps.push_back(std::move(step));
  }
}

void JobRows::merge_repeats() {
  std::map<std::tuple<Timestamp, Figure, std::string, std::string>, std::size_t> places;
  std::vector<RunRow> kept;
  for (RunRow& row : runs_) {
    const Run& same =
        !kept.empty() && is_copy_with_other_start(kept.back().run, row.run) ? kept.back().run : row.run;
    const auto [place, is_new] =
        places.try_emplace({queued_at(same), same.started_at, same.id, same.user}, kept.size());
    if (is_new || queued_at(row.run) == 0) {
      kept.push_back(std::move(row));
      continue;
    }
    RunRow& known = kept[place->second];
    known.run = merged(std::move(known.run), std::move(row.run));
    known.cpu_is_in_steps = !known.run.cpu_seconds && (known.cpu_is_in_steps || row.cpu_is_in_steps);
    places.try_emplace({queued_at(known.run), known.run.started_at, known.run.id, known.run.user},
                       place->second);
    known.is_merged = true;
    std::ranges::move(row.steps, std::back_inserter(known.steps));
  }
  runs_ = std::move(kept);
  for (RunRow& row : runs_)
    if (row.is_merged) drop_repeated_steps(row.steps, false);
}

void JobRows::assemble(bool mends, bool lacks_a_step) {
  if (mends && runs_.size() > 1) find_steps_zero();
  if (mends ? !is_in_order() : !strays_.empty()) deal_steps();
  for (RunRow& row : runs_) drop_repeated_steps(row.steps, mends);
  if (mends && runs_.size() > 1) merge_repeats();
  for (RunRow& row : runs_) complete(row, lacks_a_step);
}

}  // namespace crossjack::slurm
