#pragma once

#include "schedulers/htcondor/class_ad.h"
#include "schedulers/htcondor/job_runs.h"

namespace crossjack::condor {

// The ads of saved files to their runs. Each bad ad is logged and skipped.
class SavedAds {
 public:
  // `schedd` is for ads that name none.
  SavedAds(std::string schedd, std::function<void(Run&&)> on_run,
           std::function<void(std::size_t file, const Run&)> on_record)
      : schedd_(std::move(schedd)), jobs_(std::move(on_run)), on_record_(std::move(on_record)) {}

  void turn_to(std::size_t file, const std::string& source) {
    file_ = file;
    source_ = source;
  }
  void take(const ClassAd& ad, std::size_t line);
  void skip(std::size_t line, std::string_view why);
  void finish();
  [[nodiscard]] std::size_t skipped() const { return skipped_; }

 private:
  std::string schedd_;
  JobGatherer jobs_;
  std::function<void(std::size_t file, const Run&)> on_record_;  // May be empty.
  std::size_t file_ = 0;
  std::string source_;
  std::size_t skipped_ = 0;
};

}  // namespace crossjack::condor
