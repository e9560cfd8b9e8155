#include "schedulers/slurm/run_gatherer.h"

#include <algorithm>
#include <tuple>

#include "base/text.h"
#include "model/resize.h"

namespace crossjack::slurm {
namespace {

std::string key_of(std::string_view cluster, std::string_view id) {
  return std::string(id).append(1, ' ').append(cluster);
}

}  // namespace

Timestamp RunGatherer::start_of(std::string_view id) const {
  return last_ != nullptr && last_->id == id ? last_->rows.latest_start() : 0;
}

std::string_view RunGatherer::last_id() const { return last_ == nullptr ? std::string_view() : last_->id; }

TimeWindow& RunGatherer::window_of(std::size_t file) {
  if (windows_.size() <= file) windows_.resize(file + 1);
  return windows_[file];
}

RunGatherer::Job* RunGatherer::turn_to(std::string_view cluster, std::string_view id, RowPlace place) {
  ++rows_;
  if (last_ != nullptr && last_->id == id && last_->cluster == cluster) return last_;
  last_ = nullptr;
  std::string key = key_of(cluster, id);
  if (options_.only != nullptr && !options_.only->contains(key)) return nullptr;
  // A few steps without a job are damage, and no other order.
  const bool starts_streaming =
      holds_ && rows_ > look_ahead && strays_ < look_ahead / 20 && options_.only == nullptr;
  holds_ &= !starts_streaming;
  if (!holds_) hand_over();
  if (starts_streaming) jobs_.rehash(0);  // A small table stays in the processor's cache.
  const auto [job, is_new] = jobs_.try_emplace(std::move(key));
  if (is_new) std::tie(job->second.cluster, job->second.id, job->second.place) = std::tie(cluster, id, place);
  last_entry_ = &*job;
  return last_ = &job->second;
}

void RunGatherer::take(std::string_view id, JobRows::RunRow&& row, RowPlace place) {
  saw_a_run_ = true;
  if (options_.saved) window_of(place.file).note(row.run);
  Job* const job = turn_to(row.run.cluster, id, place);
  if (job == nullptr) return;
  rows_ += (row.run.admin_comment.size() + row.run.name.size()) / 1000;
  if (!job->rows.has_run()) {
    job->place = place;
    with_runs_.push_back(last_entry_);
  }
  row.file = place.file;
  job->rows.add(std::move(row));
  // No job is requeued so often, so these are repeats, which need not be held.
  if (job->rows.runs().size() < look_ahead) return;
  holds_ = false;
  last_ = nullptr;
  hand_over();
}

void RunGatherer::take(std::string_view cluster, std::string_view id, StepRow&& step, RowPlace place) {
  if (options_.saved) window_of(place.file).note(step.step);
  const bool follows = last_ != nullptr && last_->id == id && last_->cluster == cluster;
  Job* const job = turn_to(cluster, id, place);
  if (job == nullptr) return;
  if (!follows || !job->rows.has_run()) ++strays_;
  job->rows.add(std::move(step), follows);
}

void RunGatherer::check_steps(JobRows::RunRow& row, RowPlace place) {
  Run& run = row.run;
  // One file may have what the other lacks.
  const std::string doubt =
      row.is_merged ? TimeWindow().doubt_about(run) : window_of(row.file).doubt_about(run);
  if (doubt.empty()) return;
  forget(run, {.memory = true, .io = true});
  Seconds cpu_of_steps = 0;
  for (const StepRecord& step : run.steps) cpu_of_steps += step.cpu_seconds.value_or(0);
  // Where the job has more than its steps, rows were removed after sacct had added them up.
  if (cpu_of_steps > 0 && run.cpu_seconds > cpu_of_steps + minute)
    return options_.on_remark(place, fmt::format("job {}: {}, so its memory use is unknown", run.id, doubt));
  run.cpu_seconds = run.cpu_user_seconds = run.cpu_system_seconds = std::nullopt;
  options_.on_remark(
      place,
      fmt::format(
          "job {0}: {1}, so its CPU time and memory use are unknown. sacct leaves out the steps outside -S and -E; `sacct -j {0}` alone has them all",
          run.id, doubt));
}

void RunGatherer::mark_cuts(Job& job) {
  for (JobRows::RunRow& row : job.rows.runs()) {
    if (row.kind == RowKind::step) continue;
    row.run.cuts = window_of(row.file).edges().cuts_in(row.run);
    if (!is_truncated(row.run)) continue;
    const RowPlace place = row.file == job.place.file ? job.place : RowPlace{row.file, 1};
    ++cut_jobs_.try_emplace(row.file, CutJobs{0, job.id, place}).first->second.count;
  }
}

void RunGatherer::pass_on(std::vector<Jobs::node_type>& jobs) {
  if (options_.saved)
    for (auto& job : jobs)
      for (const JobRows::RunRow& row : job.mapped().rows.runs())
        window_of(row.file).edges().note_cpu_time(row.run);
  // One job with a gap casts doubt on others, so all are looked at first.
  for (auto& node : jobs) {
    Job& job = node.mapped();
    if (options_.saved) mark_cuts(job);
    job.rows.assemble(options_.saved, !lack_a_step_.empty() && lack_a_step_.contains(job.id));
    if (!options_.saved) continue;
    for (const JobRows::RunRow& row : job.rows.runs()) window_of(row.file).note_gaps(row.run);
  }
  for (auto& job : jobs) {
    bool follows_resize = false;  // Its first steps are then with the record before it.
    for (JobRows::RunRow& row : job.mapped().rows.runs()) {
      if (options_.saved && !follows_resize && !is_truncated(row.run)) check_steps(row, job.mapped().place);
      follows_resize = ends_in_resize(row.run);
      std::optional<Run> rerun = split_off_rerun(row.run);
      options_.on_run(std::move(row.run));
      if (rerun) options_.on_run(std::move(*rerun));
    }
  }
  jobs.clear();
}

void RunGatherer::hand_over() {
  const auto is_at_edge = [&](Jobs::node_type& job) {
    const JobRows::RunRow& row = job.mapped().rows.runs().back();
    return row.run.ended_at && row.file + 1 == windows_.size() &&
           row.run.ended_at == window_of(row.file).edges().latest_end();
  };
  if (!at_edge_.empty() && (at_edge_.size() >= look_ahead || !is_at_edge(at_edge_.front())))
    pass_on(at_edge_);
  for (auto* entry : with_runs_) {
    auto job = jobs_.extract(entry->first);
    (has_streamed() && is_at_edge(job) ? at_edge_ : ready_).push_back(std::move(job));
  }
  with_runs_.clear();
  pass_on(ready_);
}

std::vector<RunGatherer::Orphans> RunGatherer::finish() {
  last_ = nullptr;
  if (options_.saved && !saw_a_run_ && !jobs_.empty()) {
    for (auto& entry : jobs_) {
      entry.second.rows.add_stand_in(entry.second.cluster, entry.second.id);
      with_runs_.push_back(&entry);
    }
    std::ranges::sort(with_runs_, {}, [](const auto* entry) { return entry->second.place; });
    options_.on_remark(
        with_runs_.front()->second.place,
        "the jobs' own rows are missing, so only their steps' figures are known. For advice, keep the rows whose JobID has no dot too");
  }
  pass_on(at_edge_);
  hand_over();
  pass_on(at_edge_);
  for (const auto& [file, cut] : cut_jobs_)
    if (options_.only == nullptr)
      options_.on_remark(
          cut.place,
          fmt::format(
              "job {}{}: `sacct -T` seems to have cut the running time to the file's period. That does for statements; for advice, save the jobs without -T, or give the files with their other parts",
              cut.first, cut.count > 1 ? fmt::format(" and {} more", format_count(cut.count - 1)) : ""));
  std::vector<Orphans> orphans;
  orphans.reserve(jobs_.size());
  for (const auto& [key, job] : jobs_) orphans.push_back({key, job.id, job.place});
  jobs_ = Jobs();
  std::ranges::sort(orphans, {}, &Orphans::place);
  return orphans;
}

}  // namespace crossjack::slurm
