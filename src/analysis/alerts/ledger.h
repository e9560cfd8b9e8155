#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "model/job_facts.h"
#include "model/spans.h"

namespace crossjack::alerts {

// Also a job of 0 s, and one whose running time is unknown.
inline bool has_started(const JobFacts& job) { return job.started_at > 0 || job.elapsed != 0; }

// Slurm names all the partitions that a job asked for until it starts, and in some records also after that.
inline bool has_several_partitions(const Origin& origin) {
  return origin.partition.find(',') != std::string::npos;
}

// From its start to its end; for a job whose end is not on record, as far as it can have run.
Span time_on_nodes(const JobFacts& job);

// The jobs of a period, by origin. Since a cluster's jobs are together, and within those each user's, a rule
// reads only those that it is about.
class Ledger {
 public:
  using Jobs = std::vector<JobFacts>;
  using Batch = std::pair<const Origin, Jobs>;

  Ledger() = default;
  Ledger(Ledger&&) = default;
  Ledger& operator=(Ledger&&) = default;
  Ledger(const Ledger&) = delete;
  Ledger& operator=(const Ledger&) = delete;
  ~Ledger() = default;

  // The reference stays valid as the ledger grows.
  Batch& batch_of(const Origin& origin) { return *batches_.try_emplace(origin).first; }
  void add(Batch& batch, const JobFacts& job, std::string_view node_list = {});

  // Saved files can hold a run several times. The record that knows most stays.
  void drop_repeats();
  // The same, also where the records differ in account, partition or QOS, as those of two files can.
  void drop_repeats_across_origins();
  // Keeps only the jobs that ran in the period, or wait, and of each the share that falls into it, taking its
  // use as even. The share of a job without dates is unknown.
  void clip_to(Span period);

  [[nodiscard]] const std::map<Origin, Jobs>& batches() const { return batches_; }
  [[nodiscard]] std::size_t size() const;
  [[nodiscard]] bool has(const std::string& cluster) const;
  [[nodiscard]] const Dialect& scheduler_of(const std::string& cluster) const;
  // Whether agents or Jobstats have measured any of its jobs.
  [[nodiscard]] bool is_measured(const std::string& cluster) const;

  // Not those that are waiting.
  void each_started(const auto& visit) const {
    for (const auto& [origin, jobs] : batches_)
      for (const JobFacts& job : jobs)
        if (has_started(job)) visit(job);
  }

  void change_each(const auto& change) {
    for (auto& [origin, jobs] : batches_)
      for (JobFacts& job : jobs) change(job);
  }

 private:
  std::map<Origin, Jobs> batches_;
  std::set<std::string, std::less<>> node_lists_;
};

// As sacct lists them.
bool was_submitted_earlier(const JobFacts* left, const JobFacts* right);

}  // namespace crossjack::alerts
