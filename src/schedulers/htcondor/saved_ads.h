#pragma once

#include "schedulers/htcondor/class_ad.h"
#include "schedulers/htcondor/job_runs.h"
#include "schedulers/saved_file.h"

namespace crossjack::condor {

// The ads of saved files to their runs. Each bad ad is logged and skipped.
class SavedAds final : public SavedReader {
 public:
  // `schedd` is for ads that name none.
  SavedAds(std::string schedd, const SavedRunSink& sink)
      : schedd_(std::move(schedd)), jobs_(sink.on_run), on_record_(sink.on_record) {}

  [[nodiscard]] std::optional<std::size_t> first_line_in(std::string_view start,
                                                         const SavedFile& file) const override;
  void begin_file(std::size_t number, const std::string& name) override {
    file_ = number;
    source_ = name;
  }
  void read(std::string_view start, const SavedFile& file, const NextChunk& next) override;
  std::size_t finish() override;

 private:
  void take(const ClassAd& ad, std::size_t line);
  void skip(std::size_t line, std::string_view why);

  std::string schedd_;
  JobGatherer jobs_;
  std::function<void(std::size_t file, const Run&)> on_record_;  // May be empty.
  std::size_t file_ = 0;
  std::string source_;
  std::size_t skipped_ = 0;
};

}  // namespace crossjack::condor
