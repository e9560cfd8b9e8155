#pragma once

#include <vector>
#include "analysis/sizing/sizing.h"
#include "model/job_facts.h"

namespace crossjack::alerts {

// A user's worst job, and then the others of its name and size, also those that did well. A mail's request
// must suit them all.
struct JobsAlike {
  JobsAlike(std::vector<const JobFacts*> all, const findings::Limits& site_limits);

  [[nodiscard]] const JobFacts& worst() const { return *jobs.front(); }
  [[nodiscard]] bool has(JobState state) const;

  // For the sizing that findings use.
  [[nodiscard]] findings::Case sizing() const { return {largest, limits}; }

  std::vector<const JobFacts*> jobs;
  const findings::Limits& limits;
  // Its steps were not read, or do not show the tasks on all its nodes. `largest` then has one for each CPU.
  bool assumes_tasks = false;
  Report largest;  // The worst job's allocation, with the most of everything that any of them used.
};

}  // namespace crossjack::alerts
