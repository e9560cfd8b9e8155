#include "programs/alerts/summary_demand.h"

#include "analysis/alerts/rule.h"

namespace crossjack::alerts {
namespace {

std::size_t kind_of(bool has_gpus, bool has_several_nodes) {
  return (has_gpus ? 1 : 0) | (has_several_nodes ? 2 : 0);
}

}  // namespace

SummaryDemand::SummaryDemand(const Origin& origin, const std::vector<Entry>& entries) {
  for (const Entry& entry : entries) {
    if (!entry.covers(origin)) continue;
    const std::size_t needed =
        kind_of(entry.rule->resource == Resource::gpu, entry.rule->needs_several_nodes);
    for (std::size_t kind = 0; kind < shortest_.size(); ++kind)
      if ((kind & needed) == needed)
        shortest_[kind] = std::fmin(shortest_[kind], std::fmax(0, entry.number("min_run_time")) * minute);
  }
}

bool SummaryDemand::wants(const JobFacts& job) {
  if (!(job.elapsed > 0)) return false;
  bool is_largest = false;
  for (const auto& [largest, size] : {std::pair(&by_cores_, job.cores), {&by_gpus_, job.gpus}}) {
    // A later record of the same job may take its place.
    if (!(size > 0) || size < largest->size) continue;
    const JobFacts rival{.id = largest->id, .submitted_at = largest->submitted_at};
    if (size == largest->size && was_submitted_earlier(&rival, &job)) continue;
    *largest = {size, job.submitted_at, job.id};
    is_largest = true;
  }
  return is_largest || job.elapsed >= shortest_[kind_of(job.gpus > 0, job.nodes > 1)];
}

}  // namespace crossjack::alerts
