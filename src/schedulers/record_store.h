#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>
#include "model/run.h"
#include "model/spans.h"

namespace crossjack {

// A job that agents have measured.
struct MeasuredJob {
  std::string cluster;  // Empty if the agents do not know it.
  std::string raw_id;
  Timestamp sampled_at = 0;  // The last time, by the site's clock.
};

// What pollers and imports need of the server's store. Calls may come from any thread, and throw an Error.
class RecordStore {
 public:
  RecordStore() = default;
  RecordStore(const RecordStore&) = delete;
  RecordStore& operator=(const RecordStore&) = delete;
  virtual ~RecordStore() = default;

  // The later record of a run wins.
  virtual void put_runs(std::span<const Run> runs) = 0;
  // For records that may lack columns: they only fill the gaps of known runs. Returns how many were new.
  virtual std::size_t add_runs(std::span<const Run> runs) = 0;
  // What has been exported of them stays on record.
  virtual void remove_runs(std::span<const Run> runs) = 0;
  // Keeps other processes from changing a job's runs between our reading and writing them, while it is held.
  virtual std::shared_ptr<void> lock_runs() = 0;

  // In any cluster: the runs with this raw id, group id, SLUID or DAG.
  virtual std::vector<Run> runs_named(const std::string& name) = 0;
  virtual std::vector<Run> runs_of(const std::string& cluster, const std::string& raw_id) = 0;
  virtual std::vector<Run> running_runs() = 0;
  virtual std::vector<Run> waiting_runs() = 0;
  // Those that were queued or running in the period, newest first.
  virtual void each_run(Span period, const std::function<void(const Run&)>& visit) = 0;
  virtual bool has_runs() = 0;
  // The jobs that were sampled since then, at a time for which the store has no run of theirs.
  virtual std::vector<MeasuredJob> unrecorded_jobs(Timestamp since) = 0;

  // How far some source has been followed.
  virtual void put_cursor(const std::string& name, Timestamp position) = 0;
  virtual std::optional<Timestamp> cursor(const std::string& name) = 0;
};

// Puts one scheduler's past runs into the store, holding only a batch at a time. A job's runs come together.
class RecordWriter {
 public:
  RecordWriter() = default;
  RecordWriter(const RecordWriter&) = delete;
  RecordWriter& operator=(const RecordWriter&) = delete;
  virtual ~RecordWriter() = default;

  virtual void add(Run&& run) = 0;
  // For a run that has not ended. Takes back the runs of its job that must wait for it, and counts them.
  virtual std::size_t drop_job_of(const Run& /*run*/) { return 0; }
  // Returns how many of the runs so far were new.
  virtual std::size_t flush() = 0;
};

// For records that stand each by itself.
std::unique_ptr<RecordWriter> batch_writer(RecordStore& store);

}  // namespace crossjack
