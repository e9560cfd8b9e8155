#pragma once

#include <functional>
#include <string>
#include <vector>

#include "model/run.h"
#include "schedulers/htcondor/history_reach.h"

namespace crossjack::condor {

// Asks the condor_q and condor_history on PATH. Safe to share between threads. Failures throw an Error.
// It filters by id, owner and account at the schedd, and by time only here: an owner can edit every date.
class Schedd {
 public:
  // What a reading of the history has found besides jobs.
  struct Reading {
    std::optional<Bookmark> newest;  // Of the ads that matched.
    std::vector<Gap> gaps;
  };

  // An empty name is this machine's.
  explicit Schedd(std::string name = "") : tools_(std::move(name)) {}

  // The query's clusters are not looked at. A DAGMan's id brings its nodes. A job's runs come together.
  void each_run(const JobQuery& query, const OnRun& on_run);
  std::vector<Run> runs(const JobQuery& query);
  // The queue, and the history after the bookmark, whatever dates the ads have. Without a bookmark it is all
  // that may have been written since the period's start. Gaps in the history are returned, and do not go to
  // the query's on_gap.
  Reading each_run_after(std::optional<Bookmark> bookmark, const JobQuery& query, const OnRun& on_run);
  // Nothing if the history reaches back to that time, or to the schedd's first jobs.
  std::optional<Gap> gap_since(Timestamp from, const JobQuery& query, bool has_lost_ads = false);
  bool has_in_history(Bookmark bookmark, const JobQuery& query);
  // From the queue alone.
  std::vector<Run> running(const JobQuery& query);
  // Only if it is still that run of that user's job.
  void remove(const Run& run, const std::string& reason);

  // As its jobs' records have it, in lower case.
  std::string name() { return tools_.name(); }
  // Whether the record is of one of its jobs.
  bool owns(const Run& run);
  std::string setting(const char* name) { return tools_.setting(name); }

 private:
  Tools tools_;
};

// The latest record of the job that this process is a part of; nothing outside a job.
std::optional<Run> enclosing_job();

}  // namespace crossjack::condor
