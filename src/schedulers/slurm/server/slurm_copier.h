#pragma once

#include <map>

#include "model/audit.h"
#include "model/run_versions.h"
#include "schedulers/record_store.h"
#include "schedulers/slurm/sacct.h"

namespace crossjack {

// Brings Slurm's records into the store, and is the only way in for them. A record of an ended run is written
// only if it has all its steps; one that may not is asked for by id. For one thread.
class SlurmCopier {
 public:
  struct Options {
    bool only_ended = false;             // Leave out runs that have not ended.
    bool only_stored = false;            // Correct the runs that the store has, and add none.
    bool rereads = false;                // Ask by id even for runs that the store has in their final form.
    Timestamp counts_ends_until = 1e18;  // Later ends are news, not something that the store had missed.
    Seconds deadline = 1e18;             // By uptime().
  };

  // `common` gives every call its clusters, timeout, stop and on_gap.
  SlurmCopier(RecordStore& store, slurm::Sacct& sacct, JobQuery common, Options options)
      : store_(store), sacct_(sacct), common_(std::move(common)), options_(options) {}

  // The runs that ended in the period, in slices of time that slurmdbd can bear. `on_slice` is called when a
  // slice is in the store, and returns whether to go on.
  enum class Order { oldest_first, newest_first };
  void copy_ended(Span period, Order order, bool with_steps, const std::function<bool(Span)>& on_slice = {});

  // A record that a question has brought. Its job is asked for by id if it may have a run before `from`.
  void take(Run&& found, Timestamp from = -1e18);
  slurm::WantedJobs& wanted() { return wanted_; }
  // Asks for what is wanted, and writes all that has been taken.
  void finish();

  [[nodiscard]] const AuditCount& count() const { return count_; }
  // Of the runs that were counted as missing or corrected.
  [[nodiscard]] Figure earliest_missed_end() const { return earliest_missed_end_; }

  // Told of each record that sacct gave whole: as it is now stored, and whether that is a change.
  std::function<void(const Run&, bool has_changed)> on_whole;

 private:
  std::optional<Run> stored_as(const Run& run);
  void write(Run&& reading, const std::optional<Run>& stored);
  void note_difference(const Run& run, const std::optional<Run>& stored);
  void flush();

  RecordStore& store_;
  slurm::Sacct& sacct_;
  JobQuery common_;
  Options options_;
  slurm::WantedJobs wanted_;
  std::map<RunKey, Run> batch_;
  std::size_t steps_in_batch_ = 0;
  AuditCount count_;
  Figure earliest_missed_end_;
};

}  // namespace crossjack
