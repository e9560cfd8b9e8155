#include "schedulers/slurm/wanted_jobs.h"

#include <algorithm>
#include <tuple>

namespace crossjack::slurm {

void WantedJobs::add(const Run& run) {
  Job& job = jobs_[run.raw_id];
  // One task has the array's own id as its raw id, and that id brings all tasks.
  const bool names_whole = run.raw_id == run.group_id() && run.id.find('[') == std::string::npos;
  job.ids.insert(names_whole ? run.id : run.raw_id);
  job.known_runs.emplace(run.cluster, run.submitted_at);
}

void WantedJobs::add(const std::string& raw_id, Timestamp ran_at) {
  Job& job = jobs_[raw_id];
  job.ids.insert(raw_id);
  lower_to(job.ran_at, ran_at);
}

void WantedJobs::add(const WantedJobs& others) {
  for (const auto& [raw_id, other] : others.jobs_) {
    Job& job = jobs_[raw_id];
    job.ids.insert(other.ids.begin(), other.ids.end());
    job.known_runs.insert(other.known_runs.begin(), other.known_runs.end());
    lower_to(job.ran_at, other.ran_at);
  }
}

WantedJobs WantedJobs::take_batch() {
  WantedJobs batch;
  while (!jobs_.empty() && batch.jobs_.size() < most_ids) batch.jobs_.insert(jobs_.extract(jobs_.begin()));
  return batch;
}

std::vector<std::string> WantedJobs::ids() const {
  std::vector<std::string> ids;
  for (const auto& [raw_id, job] : jobs_) ids.insert(ids.end(), job.ids.begin(), job.ids.end());
  return ids;
}

void WantedJobs::take_answer(Run&& run) {
  if (const auto job = jobs_.find(run.raw_id); job != jobs_.end())
    job->second.answer.push_back(std::move(run));
}

// A killed job's processes can outlast its record, and a runaway's record is closed at its start.
bool WantedJobs::Job::is_shown_by(const Run& run) const {
  return known_runs.contains({run.cluster, run.submitted_at}) ||
         (ran_at && run.ended_at.value_or(*ran_at) > *ran_at - 30 * day);
}

void WantedJobs::hand_over(const std::function<void(Run&&)>& on_run) {
  for (auto& [raw_id, job] : jobs_) {
    std::vector<Run>& runs = job.answer;
    std::ranges::sort(runs, {}, [](const Run& run) { return std::tie(run.cluster, run.submitted_at); });
    for (auto first = runs.begin(), last = first; first != runs.end(); first = last) {
      bool is_wanted = job.is_shown_by(*first);
      for (++last; last != runs.end() && last->cluster == first->cluster && continues(*last, *(last - 1));
           ++last)
        is_wanted |= job.is_shown_by(*last);
      for (auto run = first; is_wanted && run != last; ++run) {
        run->with_whole_job &= run->id == run->group_id();  // The other parts have been left out.
        on_run(std::move(*run));
      }
    }
  }
}

}  // namespace crossjack::slurm
