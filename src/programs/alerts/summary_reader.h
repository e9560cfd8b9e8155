#pragma once

#include <memory>
#include <string_view>

#include "model/jobstats_summary.h"

namespace crossjack::alerts {

// A fast path for jobstats::decode, to which it leaves whatever is faulty or unusual. Only alerts read enough
// summaries to gain by its two libraries, whose loading would slow the start of every `crossjack job`.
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
