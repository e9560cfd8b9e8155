#pragma once

#include <vector>

#include "analysis/alerts/entry.h"

namespace crossjack::alerts {

// Tells, for one origin's jobs as they come, whose summaries will be looked at if there are only alerts and
// overviews. Unpacking a summary is half the cost of reading a job.
class SummaryDemand {
 public:
  SummaryDemand(const Origin& origin, const std::vector<Entry>& entries);

  bool wants(const JobFacts& job);

 private:
  struct Largest {
    float size = 0;
    std::uint32_t submitted_at = 0;
    ShortText id;
  };

  // The shortest job that any entry judges, for each kind of job.
  std::array<Seconds, 4> shortest_{unmeasured, unmeasured, unmeasured, unmeasured};
  Largest by_cores_;
  Largest by_gpus_;
};

}  // namespace crossjack::alerts
