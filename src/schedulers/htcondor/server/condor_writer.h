#pragma once

#include <map>

#include "model/audit.h"
#include "schedulers/htcondor/server/condor_gaps.h"

namespace crossjack {

// Puts HTCondor's records into the store, each job's settled with those that it has of that job already.
// Those of one job must come together.
class CondorWriter final : public RecordWriter {
 public:
  struct Options {
    Timestamp new_jobs_from = 0;  // A job that left the queue earlier is only corrected, never added.
    Figure counts_until;          // Runs that ended later are not counted as missing or corrected.
    bool closes_gaps = true;      // For records that are all of a history, and no selection from it.
  };

  explicit CondorWriter(RecordStore& store) : store_(store) {}
  CondorWriter(RecordStore& store, Options options) : store_(store), options_(options) {}

  // From then on, what is stored of a run's account, times and slot stands against edits of its job's ad.
  // Records from before then are replaced like any others.
  static void start_guarding(RecordStore& store, const std::string& schedd, Timestamp now);

  void add(Run&& run) override;
  // Without its wait, a job that is to be retried would pass for one that has failed and left the queue.
  std::size_t drop_job_of(const Run& run) override;
  std::size_t flush() override;
  [[nodiscard]] const AuditCount& count() const { return count_; }

 private:
  struct Changes {
    std::vector<Run> removed;
    std::vector<Run> written;
  };
  // What the store knows of one schedd, and what has been written of it.
  struct Source {
    Figure guarded_since;
    std::vector<condor::Gap> gaps;
    Spans filled;  // The gaps in which a run was missing or wrong.
    Figure first_end;
    Figure last_end;
  };

  Source& source_of(const Run& run);
  void write_batch();
  void settle(std::vector<Run> records, Changes& changes);
  void note(const Run& run, bool is_new, bool has_changed);

  RecordStore& store_;
  Options options_;
  std::vector<std::vector<Run>> jobs_;
  std::map<std::string, Source> sources_;
  AuditCount count_;
};

}  // namespace crossjack
