#include "analysis/findings/rule.h"

#include <array>

namespace crossjack::findings {

std::vector<Finding> find_all(const Report& job, const Limits& limits) {
  constexpr std::array<Rule*, 6> rules{out_of_memory, timeout,         serial_code,
                                       idle_cpus,     too_much_memory, too_much_time};
  std::vector<Finding> found;
  for (Rule* rule : rules)
    if (auto finding = rule(job, limits)) found.push_back(std::move(*finding));
  return found;
}

bool is_failure(const Finding& finding) {
  return finding.rule == "out-of-memory" || finding.rule == "timeout";
}

bool can_judge(const Report& job, const Limits& limits) {
  const Seconds shortest = job.scheduler.empty() ? limits.shortest_command : limits.shortest_run;
  return job.elapsed_seconds >= shortest && job.coverage.value_or(1) >= limits.least_coverage;
}

}  // namespace crossjack::findings
