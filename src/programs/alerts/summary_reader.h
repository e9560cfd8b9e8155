#pragma once

#include <memory>
#include <string_view>

#include "model/jobstats_summary.h"

namespace crossjack::alerts {

// Gives what jobstats::decode gives, several times as fast, with libraries that users' commands do not load.
class SummaryReader {
 public:
  SummaryReader();
  SummaryReader(const SummaryReader&) = delete;
  SummaryReader& operator=(const SummaryReader&) = delete;
  ~SummaryReader();

  // Null if the comment is no summary, and good until the next call. Throws an Error if it is damaged.
  const JobstatsSummary* read(std::string_view comment);

 private:
  struct Tools;

  bool read_usual(std::string_view payload);

  std::unique_ptr<Tools> tools_;
  JobstatsSummary summary_;
};

}  // namespace crossjack::alerts
