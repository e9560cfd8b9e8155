#pragma once

#include <functional>
#include <map>
#include <unordered_map>
#include <vector>

#include "model/run.h"
#include "model/spans.h"

namespace crossjack::condor {

// The same for all records of one job, and for no other's.
std::string job_key(const Run& run);

// Whether the record shows its job to have left the queue, or to be there only to be fetched.
bool has_left(const Run& run);
// When the record shows its job to have been in the queue.
Span lifetime_of(const Run& run);
// Unlike job_key, it sees through an edited QDate: no two jobs of a schedd have one id at the same time.
bool is_same_job(const Run& one, const Run& other);

// Of records of one job, from any sources and times: the best one of each run, oldest first. Runs that
// have none are inferred from the totals in those around them.
std::vector<Run> settled_runs(std::vector<Run> records);

// Settles records that come in any order. Those of one job are passed on together.
class JobGatherer {
 public:
  using OnJob = std::function<void(std::vector<Run>)>;

  explicit JobGatherer(OnJob on_job) : on_job_(std::move(on_job)) {}
  explicit JobGatherer(std::function<void(Run&&)> on_run);

  // Those of one ad.
  void take(std::vector<Run> records);
  // One record of each job that has runs on which the epoch history could tell more.
  [[nodiscard]] std::vector<const Run*> restarted() const;
  [[nodiscard]] bool holds(const Run& run) const;
  void finish();

 private:
  OnJob on_job_;
  // Both by schedd, id and owner, which several jobs can share over the years.
  std::multimap<std::string, std::vector<Run>> held_;
  std::unordered_multimap<std::string, Span> passed_;
};

}  // namespace crossjack::condor
