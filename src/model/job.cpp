#include "model/job.h"

#include <algorithm>

#include "base/hostlist.h"

namespace crossjack {

Span allocation_span(const Run& run, Timestamp now) {
  const Timestamp start = run.started_at.value_or(now);
  return {start, std::max(start, run.ended_at.value_or(now))};
}

std::vector<std::string> nodes_of(const Run& run) {
  return run.started_at ? expand_hostlist(run.node_list).value_or(std::vector<std::string>())
                        : std::vector<std::string>();
}

std::vector<MeasuredRun*> unmeasured_runs(Job& job) {
  std::vector<MeasuredRun*> runs;
  for (JobPart& part : job.parts)
    for (MeasuredRun& run : part)
      if (run.usages.empty() && run.record.started_at && !run.record.undated &&
          !run.record.scheduler->has_slots)
        runs.push_back(&run);
  return runs;
}

}  // namespace crossjack
