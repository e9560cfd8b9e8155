#include "analysis/report/resize.h"

#include <algorithm>
#include <set>

#include "analysis/report/join.h"
#include "analysis/report/usage_slice.h"
#include "model/resize.h"

namespace crossjack {
namespace {

constexpr Timestamp end_of_time = 1e18;

Span time_at_size(const Run& run) {
  return {run.started_at.value_or(end_of_time), run.ended_at.value_or(end_of_time)};
}

// Steps of the run after a requeue, which Slurm 22.05 puts under the record before it.
void drop_later_steps(Run& run) {
  const Run whole = run;
  if (std::erase_if(run.steps, [&](const StepRecord& step) { return step.started_at > run.ended_at; }) > 0)
    count_cpu_time_of_steps(run, whole);
}

// A step's CPU time and I/O go to each size by the CPU time that the step could have had then.
void share_step(const StepRecord& step, Run& holder, std::span<MeasuredRun> sizes) {
  const Span life{step.started_at.value_or(0), step.ended_at.value_or(0)};
  const auto weight_in = [&](const Run& run) {
    Figure cpus = run.cpus;
    lower_to(cpus, step.cpus);
    return life.within(time_at_size(run)).length() * cpus.value_or(1);
  };
  double all = 0;
  for (const MeasuredRun& size : sizes) all += weight_in(size.record);
  if (!step.started_at || all == weight_in(holder)) return holder.steps.push_back(step);

  for (MeasuredRun& size : sizes) {
    Run& run = size.record;
    const double share = weight_in(run) / all;
    if (share == 0) continue;
    StepRecord& piece = run.steps.emplace_back(step);
    const Span own = life.within(time_at_size(run));
    std::tie(piece.started_at, piece.ended_at) = std::pair(own.from, own.to);
    for (const auto figure : {&StepRecord::cpu_seconds, &StepRecord::read_bytes, &StepRecord::write_bytes})
      piece.*figure = product(step.*figure, share);
  }
}

// From 25.11, Slurm keeps all steps with the first record, whenever they ran.
void share_steps(std::span<MeasuredRun> sizes) {
  std::vector<std::vector<StepRecord>> steps;
  Run whole;
  Figure of_steps;
  for (MeasuredRun& size : sizes) {
    for (const auto figure : {&Run::cpu_seconds, &Run::cpu_user_seconds, &Run::cpu_system_seconds})
      add_to(whole.*figure, size.record.*figure);
    for (const StepRecord& step : size.record.steps)
      if (size.record.ended_at) add_to(of_steps, step.cpu_seconds);
    steps.push_back(std::exchange(size.record.steps, {}));
  }
  for (std::size_t i = 0; i < sizes.size(); ++i)
    for (const StepRecord& step : steps[i]) share_step(step, sizes[i].record, sizes);
  // Without all the steps, the records' own totals have to stand.
  const Figure scale = ratio(whole.cpu_seconds, of_steps);
  if (!scale || std::abs(*scale - 1) > 0.01) return;
  for (MeasuredRun& size : sizes) {
    if (!size.record.ended_at) continue;
    count_cpu_time_of_steps(size.record, whole);
    size.record.cpu_seconds = product(size.record.cpu_seconds, scale);  // sacct rounds each figure.
  }
}

void share_usages(std::span<MeasuredRun> sizes) {
  std::vector<NodeUsage> usages;
  std::vector<std::set<std::string>> nodes;
  for (MeasuredRun& size : sizes) {
    std::ranges::move(std::exchange(size.usages, {}), std::back_inserter(usages));
    const std::vector<std::string> names = nodes_of(size.record);
    nodes.emplace_back(names.begin(), names.end());
  }
  for (NodeUsage& usage : usages) {
    MeasuredRun* holder = nullptr;
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      if (!nodes[i].contains(usage.key.node)) continue;
      const Timestamp resized_at = time_at_size(sizes[i].record).from;
      if (holder != nullptr && usage.lifetime().to <= resized_at) break;
      if (holder != nullptr && usage.lifetime().from < resized_at)
        holder->usages.push_back(slice_off_start(usage, resized_at));
      holder = &sizes[i];
    }
    if (holder != nullptr) holder->usages.push_back(std::move(usage));
  }
}

// Of a job that Slurm 22.05 requeued after a resize. `part[index]` is the record of its last size.
void settle_rerun(JobPart& part, std::size_t index) {
  const auto after = [&] { return part.begin() + static_cast<std::ptrdiff_t>(index) + 1; };
  // A store may have the record from before the readers split it, and finds both runs by its submission.
  if (auto rerun = split_off_rerun(part[index].record)) {
    if (std::none_of(after(), part.end(), [&](const MeasuredRun& run) {
          return run.record.submitted_at == rerun->submitted_at;
        })) {
      rerun->submitted_at = part[index].record.submitted_at;
      part.insert(after(), {std::move(*rerun)});
    }
  }
  Run& last_size = part[index].record;
  if (last_size.state != JobState::requeued || !last_size.ended_at) return;
  drop_later_steps(last_size);
  // As slurmctld forgets the job, it records the rerun once more, without steps or an end.
  const auto rerun =
      std::find_if(after(), part.end(), [](const MeasuredRun& run) { return !run.record.steps.empty(); });
  if (rerun == part.end()) return;
  const auto copy = std::find_if(after(), part.end(), [&](const MeasuredRun& run) {
    return run.record.steps.empty() &&
           std::abs(run.record.started_at.value_or(0) - rerun->record.started_at.value_or(0)) <= 1;
  });
  if (copy != part.end()) part.erase(copy);
}

void each_resized_start(JobPart& part, void (*visit)(std::span<MeasuredRun>)) {
  for (std::size_t first = 0, count = 0; first < part.size(); first += count)
    if (count = count_sizes(part, first); count > 1) visit(std::span(part).subspan(first, count));
}

}  // namespace

void settle_resizes(JobPart& part) {
  for (std::size_t i = 0; i < part.size(); ++i)
    if (time_before_resize(part[i].record) > 0) settle_rerun(part, i);
  for (std::size_t i = 0; i < part.size(); ++i) {
    Run& run = part[i].record;
    const Seconds earlier = time_before_resize(run);
    part[i].follows_resize = run.started_at && (earlier > 0 || (i > 0 && ends_in_resize(part[i - 1].record)));
    if (earlier == 0) continue;
    run.started_at = run.submitted_at;
    if (run.elapsed_seconds) run.elapsed_seconds = std::max(0.0, *run.elapsed_seconds - earlier);
  }
  each_resized_start(part, share_steps);
}

void share_usages_over_resizes(JobPart& part) { each_resized_start(part, share_usages); }

std::size_t count_sizes(std::span<const MeasuredRun> part, std::size_t first) {
  std::size_t next = first + 1;
  while (next < part.size() && part[next].follows_resize && ends_in_resize(part[next - 1].record)) ++next;
  return next - first;
}

bool is_resized(const MeasuredRun& run) { return run.follows_resize || ends_in_resize(run.record); }

bool is_lost_in_resize(const StepRecord& step) {
  return step.state == JobState::resizing && !step.cpu_seconds;
}

}  // namespace crossjack
