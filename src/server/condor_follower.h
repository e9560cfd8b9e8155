#pragma once

#include <mutex>

#include "records/htcondor/schedd.h"
#include "server/audit_count.h"
#include "store/store.h"

namespace crossjack {

// Puts HTCondor's records into the store, each job's settled with those that it has of that job already.
// Those of one job must come together.
class CondorWriter {
 public:
  explicit CondorWriter(Store& store) : store_(store) {}

  void add(Run&& run);
  // Takes back the records of this one's job that have just been added, and returns how many those were.
  std::size_t drop_job_of(const Run& run);
  // Returns how many of the runs so far were new.
  std::size_t flush();

 private:
  Store& store_;
  std::vector<std::vector<Run>> jobs_;
  std::size_t added_ = 0;
};

// Keeps the store up with one schedd. Failures throw an Error.
class CondorFollower {
 public:
  CondorFollower(Store& store, const std::string& schedd) : store_(store), label_(schedd), schedd_(schedd) {}

  // From one thread. A first poll reaches `history` back.
  void poll(Timestamp now, Seconds history, const std::stop_token& stop);
  // From any thread.
  void copy(const JobQuery& query);
  // From when to when polls have read the history.
  Span followed(Timestamp now);
  // Why the store may lack some of the period's jobs, with the remedy. From any thread.
  std::optional<std::string> gap_in(Span period);
  // From the thread that polls. Reads the queue and all of the history again, and mends the store by them.
  AuditCount audit(Timestamp now, const std::stop_token& stop);
  std::string name() { return schedd_.name(); }

 private:
  void close_vanished(Timestamp before);

  Store& store_;
  std::string label_;
  condor::Schedd schedd_;
  int polls_ = 0;
};

}  // namespace crossjack
