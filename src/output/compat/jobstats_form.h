#pragma once

#include <string>

#include "analysis/report/summary_use.h"

namespace crossjack {

// One run, as Jobstats would have it.
class JobstatsForm {
 public:
  // A stored summary comes first, unless it is to be made afresh and agents measured the run.
  JobstatsForm(const Report& run, bool afresh);

  [[nodiscard]] bool has_data() const { return !summary_.nodes.empty(); }
  [[nodiscard]] JobstatsMeters meters() const { return meters_of(summary_, elapsed_); }
  [[nodiscard]] std::string json() const;
  // What follows "JS1:".
  [[nodiscard]] std::string payload() const;

 private:
  JobstatsSummary summary_;
  Seconds elapsed_;
  std::string compact_json_;
};

}  // namespace crossjack
