#pragma once

#include <vector>

#include "programs/server/scheduler_poller.h"
#include "schedulers/saved_file.h"

namespace crossjack {

// Puts past jobs into the store, holding only a batch at a time. Doing it again changes nothing.
class Importer {
 public:
  explicit Importer(RecordStore& store) : store_(store) {}

  // They throw an Error if the source is of no use; what was read before that is kept.
  // False if some file was of no use; that is logged, and does not cost the others.
  bool import_files(const std::vector<SavedFile>& files);
  void import_period(SchedulerPoller& schedulers, Span period);

  [[nodiscard]] bool skipped_everything() const { return stored_ == 0 && skipped_ > 0; }
  [[nodiscard]] std::size_t skipped() const { return skipped_; }
  // Whether a scheduler's answer may have lacked jobs.
  [[nodiscard]] bool has_gap() const { return has_gap_; }
  // What has been done, in a few sentences.
  [[nodiscard]] std::string summary() const;

 private:
  void add(Run&& run);
  void flush();

  RecordStore& store_;
  std::map<const Dialect*, std::unique_ptr<RecordWriter>> writers_;
  std::size_t added_by_writers_ = 0;
  std::size_t stored_ = 0;
  std::size_t added_ = 0;
  std::size_t unfinished_ = 0;
  std::size_t corrected_ = 0;
  std::size_t skipped_ = 0;
  bool has_gap_ = false;
};

}  // namespace crossjack
