#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "model/run.h"

namespace crossjack::slurm {

// Jobs to ask sacct for by id. Its answer also has other parts of their arrays, and all earlier jobs that
// have had the same ids, and this sorts those out.
class WantedJobs {
 public:
  // slurmdbd holds a whole answer in memory, and compares each job in it with each id that was asked for.
  static constexpr std::size_t most_ids = 2000;

  void add(const Run& run);
  // For a job of which no record is at hand: the one in any cluster that had this raw id at that time.
  void add(const std::string& raw_id, Timestamp ran_at);
  void add(const WantedJobs& others);

  [[nodiscard]] bool has(const Run& run) const { return jobs_.contains(run.raw_id); }
  [[nodiscard]] std::size_t size() const { return jobs_.size(); }

  // Removes as many as one call can take.
  WantedJobs take_batch();
  [[nodiscard]] std::vector<std::string> ids() const;
  void take_answer(Run&& run);
  // All runs of each wanted job.
  void hand_over(const std::function<void(Run&&)>& on_run);

 private:
  struct Job {
    std::set<std::string> ids;
    std::set<std::pair<std::string, Timestamp>> known_runs;  // By cluster and time of submission.
    Figure ran_at;
    std::vector<Run> answer;

    [[nodiscard]] bool is_shown_by(const Run& run) const;
  };

  std::map<std::string, Job> jobs_;  // By raw id.
};

}  // namespace crossjack::slurm
