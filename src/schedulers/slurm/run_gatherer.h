#pragma once

#include <functional>
#include <map>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "schedulers/slurm/job_rows.h"
#include "schedulers/slurm/time_window.h"

namespace crossjack::slurm {

// Where a row is: which of the files that are read together, and which line.
struct RowPlace {
  std::size_t file = 0;
  std::size_t line = 0;

  auto operator<=>(const RowPlace&) const = default;
};

using JobKeys = std::unordered_set<std::string>;

// Keeps each job's rows until no more are to be expected, and then hands its runs over.
//
// A live sacct prints a job's rows together. Of saved files the first `look_ahead` rows are held. If those
// are in sacct's order the rest is streamed, and otherwise all is held.
class RunGatherer {
 public:
  static constexpr std::size_t look_ahead = 20'000;

  struct Options {
    bool saved = false;
    const JobKeys* only = nullptr;  // To read these jobs once more.
    std::function<void(Run&&)> on_run;
    std::function<void(RowPlace, const std::string&)> on_remark;
  };
  // Steps whose job's row has not come, or had been handed over.
  struct Orphans {
    std::string key;
    std::string id;
    RowPlace place;
  };

  explicit RunGatherer(Options options) : options_(std::move(options)), holds_(options_.saved) {}

  // Of the job whose row came last, if it has this id; otherwise zero.
  [[nodiscard]] Timestamp start_of(std::string_view id) const;
  void take(std::string_view id, JobRows::RunRow&& row, RowPlace place);
  // Throws TooManySteps.
  void take(std::string_view cluster, std::string_view id, StepRow&& step, RowPlace place);
  // A row of one of this job's steps could not be read.
  void lose_step_of(std::string_view id) { lack_a_step_.emplace(id); }
  [[nodiscard]] std::string_view last_id() const;
  [[nodiscard]] TimeWindow& window_of(std::size_t file);

  std::vector<Orphans> finish();
  // Whether some job was handed over before all rows had been seen.
  [[nodiscard]] bool has_streamed() const { return options_.saved && !holds_; }

 private:
  struct Job {
    JobRows rows;
    std::string cluster;
    std::string id;
    RowPlace place;
  };
  using Jobs = std::unordered_map<std::string, Job>;

  // Null if the job is not wanted.
  Job* turn_to(std::string_view cluster, std::string_view id, RowPlace place);
  void hand_over();
  void pass_on(std::vector<Jobs::node_type>& jobs);
  void mark_cuts(Job& job);
  void check_steps(JobRows::RunRow& row, RowPlace place);

  Options options_;
  bool holds_;
  Jobs jobs_;
  std::vector<Jobs::value_type*> with_runs_;  // In the order of their first runs.
  std::vector<Jobs::node_type> ready_;
  // While streaming: the jobs with their file's latest end so far, which may turn out to be its edge.
  std::vector<Jobs::node_type> at_edge_;
  struct CutJobs {
    std::size_t count = 0;
    std::string first;
    RowPlace place;
  };
  std::map<std::size_t, CutJobs> cut_jobs_;  // By file.
  Jobs::value_type* last_entry_ = nullptr;
  Job* last_ = nullptr;  // In that entry.
  std::unordered_set<std::string> lack_a_step_;
  std::vector<TimeWindow> windows_;
  std::size_t rows_ = 0;
  std::size_t strays_ = 0;
  bool saw_a_run_ = false;
};

}  // namespace crossjack::slurm
