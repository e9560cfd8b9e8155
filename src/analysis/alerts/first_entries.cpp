#include "analysis/alerts/first_entries.h"

#include <fmt/core.h>

namespace crossjack::alerts {
namespace {

// A node may be larger than any job has shown, which makes the limits that follow lenient.
std::map<std::pair<std::string, std::string>, NodeShape> shapes_seen(const Ledger& ledger) {
  std::map<std::pair<std::string, std::string>, NodeShape> shapes;
  for (const auto& [origin, jobs] : ledger.batches()) {
    if (has_several_partitions(origin)) continue;
    NodeShape& shape = shapes[{origin.cluster, origin.partition}];
    for (const JobFacts& job : jobs) {
      if (!(job.elapsed > 0) || job.nodes < 1) continue;
      shape.cores = std::fmax(shape.cores, std::ceil(job.cores / job.nodes));
      shape.gpus = std::fmax(shape.gpus, std::ceil(job.gpus / job.nodes));
      shape.memory_gb = std::fmax(shape.memory_gb, rounded(job.allocated_bytes / job.nodes / gibibyte));
    }
  }
  return shapes;
}

}  // namespace

std::vector<Entry> first_entries(const Ledger& ledger, const std::vector<const Rule*>& rules) {
  const auto shapes = shapes_seen(ledger);
  std::vector<Entry> entries;
  for (const Rule* rule : rules) {
    for (const auto& [place, shape] : shapes) {
      const bool suits = shape.cores > 0 && (rule->resource == Resource::cpu || shape.gpus > 0);
      auto limits = suits ? rule->first_limits(shape) : std::nullopt;
      if (!limits) continue;
      limits->insert({{"min_run_time", 30}, {"num_top_users", 0}, {"use_scheduler_figures", 1}});
      const auto& [cluster, partition] = place;
      entries.push_back(
          {.rule = rule,
           .name = fmt::format("{}-{}{}{}", rule->flag, cluster, partition.empty() ? "" : "-", partition),
           .cluster = cluster,
           .partitions = {partition},
           .numbers = std::move(*limits)});
    }
  }
  return entries;
}

}  // namespace crossjack::alerts
