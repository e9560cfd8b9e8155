#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "model/run.h"
#include "schedulers/job_query.h"
#include "schedulers/slurm/wanted_jobs.h"

namespace crossjack::slurm {

using SacctQuery = JobQuery;

// Asks the sacct on PATH. Safe to share between threads. Failures throw an Error.
//
// A time window only finds jobs. slurmdbd leaves out the steps and runs that lie outside it, and sacct sums a
// job's CPU time from the steps that it got. Only a question by id gives a whole job.
class Sacct {
 public:
  // Whole jobs: those that the window may have cut are asked for again by id. In rare cases a run comes
  // twice. False if some record is provisional, as RunCollector explains.
  bool each_run(const SacctQuery& query, const OnRun& on_run);
  // The records as the window gives them. Run::has_all_steps tells which are whole.
  bool each_found(const SacctQuery& query, const OnRun& on_run);

  // Empties `wanted`, a batch at a time. Of the query, the period is not used.
  bool each_wanted(WantedJobs& wanted, SacctQuery query, const OnRun& on_run);

  // These two wait some seconds, if need be, for provisional records to be replaced.
  std::vector<Run> runs(const SacctQuery& query);
  std::vector<Run> found(const SacctQuery& query);

  // Whether the job may have a run that a window from then on does not show.
  static bool may_have_run_before(const Run& run, Timestamp from);
  // Empty unless the site has Slurm store scripts.
  static std::string batch_script(const std::string& cluster, const std::string& id);

 private:
  std::string format(const SacctQuery& query);
  bool call(const SacctQuery& query, const OnRun& on_run);
  bool call_in_windows(SacctQuery query, Span period, const OnRun& on_run);

  std::mutex mutex_;
  std::string format_;
  std::atomic<Seconds> widest_window_ = 1e18;  // Narrowed when slurmdbd refuses one.
};

}  // namespace crossjack::slurm
