#pragma once

#include <string>
#include <vector>

#include "model/job.h"

namespace crossjack {

// What is known of one allocated node during one run.
struct NodeCoverage {
  std::string name;
  std::vector<const NodeUsage*> usages;  // Oldest first.
  Span due;       // The run, but for the last moments of a running one, whose sample is yet to come.
  Spans sampled;  // An agent was watching, whether or not the job had a cgroup there.
  Spans counted;  // The CPU time is known. Counters run on while an agent is away, so this can be more.
  Spans alive;    // The job had a cgroup there.

  [[nodiscard]] double share(const Spans& spans) const;
};

struct RunCoverage {
  Span span;  // The run, as exactly as it is known.
  std::vector<NodeCoverage> nodes;
};

// The result points into the run.
RunCoverage cover(const MeasuredRun& run, Timestamp now);

}  // namespace crossjack
