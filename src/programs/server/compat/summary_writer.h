#pragma once

#include "programs/server/job_finder.h"
#include "schedulers/slurm/sacct.h"

namespace crossjack {

// Stores the Jobstats summaries of measured jobs in Slurm's AdminComment, for the tools that read them there.
class SummaryWriter {
 public:
  SummaryWriter(RecordStore& store, JobFinder& jobs, std::vector<std::string> clusters)
      : store_(store), jobs_(jobs), clusters_(std::move(clusters)) {}

  // From one thread. For the jobs that have ended since the last call that succeeded. Throws an Error.
  void write_new(Timestamp now, const std::stop_token& stop);

 private:
  [[nodiscard]] std::string summary_of(const Run& run, Timestamp now);
  std::optional<std::string> stored_comment(const Run& run, const std::stop_token& stop);
  void write(const Run& run, const std::string& summary, const std::stop_token& stop);

  RecordStore& store_;
  JobFinder& jobs_;
  std::vector<std::string> clusters_;
  slurm::Sacct sacct_;
  bool slurm_corrupts_ = false;
};

}  // namespace crossjack
