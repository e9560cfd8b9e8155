#include "analysis/alerts/rule.h"

namespace crossjack::alerts {

std::vector<Offence> Case::by_user(const std::function<bool(const JobFacts&)>& fits) const {
  const Seconds shortest = entry.has("min_run_time") ? entry.number("min_run_time") * minute : 0;
  const bool with_running = entry.rule->judges_running_jobs && entry.is_on("include_running_jobs");
  const bool trusts_scheduler = entry.has("use_scheduler_figures") ? entry.is_on("use_scheduler_figures")
                                                                   : !ledger.is_measured(entry.cluster);
  const FactSource weakest = trusts_scheduler ? FactSource::scheduler : FactSource::measured;
  const bool needs_gpus = entry.rule->resource == Resource::gpu;
  const float fewest_nodes = entry.rule->needs_several_nodes ? 2 : 0;
  std::vector<Offence> offences;
  for (const auto& [origin, jobs] : ledger.batches()) {
    if ((!only_user.empty() && origin.user != only_user) || !entry.covers(origin) ||
        entry.excluded_users.contains(origin.user))
      continue;
    for (const JobFacts& job : jobs) {
      const bool is_due = job.ended_at > 0 || (with_running && job.state == JobState::running);
      // Written so that an unknown running time, or an unknown count that the rule needs, fails it.
      const bool is_in_scope = job.elapsed > 0 && job.elapsed >= shortest && job.cores >= 0 &&
                               (!needs_gpus || job.gpus >= 1) && job.nodes >= fewest_nodes;
      if (!is_due || !is_in_scope || job.source < weakest || (only_jobs && !only_jobs(job)) || !fits(job) ||
          !entry.covers_nodes_of(job))
        continue;
      if (offences.empty() || offences.back().user != origin.user) offences.push_back({origin.user});
      offences.back().jobs.push_back(&job);
      offences.back().wasted += entry.rule->waste_of(job);
    }
  }
  return offences;
}

}  // namespace crossjack::alerts
