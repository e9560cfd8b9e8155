#include "programs/alerts/blind_spots.h"

#include "analysis/alerts/rule.h"
#include "base/text.h"

namespace crossjack::alerts {
namespace {

bool has_jobs_for(const Entry& entry, const Ledger& ledger) {
  return std::ranges::any_of(ledger.batches(), [&](const Ledger::Batch& batch) {
    return !batch.second.empty() && batch.first.cluster == entry.cluster &&
           (entry.partitions.empty() || entry.partitions.contains(batch.first.partition));
  });
}

}  // namespace

std::vector<std::string> blind_spots(const std::vector<Entry>& entries, const Ledger& ledger,
                                     const JobOrigins& origins, const Settings& settings) {
  const bool lacks_live_figures = origins.files.empty() && settings.text("client.server").empty() &&
                                  settings.text("prometheus.url").empty();
  std::vector<std::string> notes;
  std::set<std::string> absent;
  for (const Entry& entry : entries) {
    if (!ledger.has(entry.cluster)) {
      if (origins.clusters.empty() && absent.insert(entry.cluster).second)
        notes.push_back(fmt::format("{} is for the cluster {}, which has no job in this period.", entry.name,
                                    entry.cluster));
    } else if (origins.partitions.empty() && !has_jobs_for(entry, ledger)) {
      notes.push_back(fmt::format("{} is for partitions that have no job in this period: {}.", entry.name,
                                  entry.partitions_key()));
    } else if (lacks_live_figures && entry.rule->judges_running_jobs && entry.is_on("include_running_jobs")) {
      notes.push_back(fmt::format(
          "{} leaves out running jobs, since neither a server nor prometheus.url is set.", entry.name));
    }
  }
  return notes;
}

std::vector<std::string> unmeasured_clusters(const std::vector<Entry>& entries, const Ledger& ledger,
                                             bool of_all) {
  std::set<std::string> clusters;
  for (const Entry& entry : entries)
    if (entry.rule->looks_at_use) clusters.insert(entry.cluster);
  for (const auto& [origin, jobs] : ledger.batches())
    if (of_all) clusters.insert(origin.cluster);
  std::erase_if(clusters,
                [&](const std::string& name) { return !ledger.has(name) || ledger.is_measured(name); });
  return {clusters.begin(), clusters.end()};
}

std::string note_on_unmeasured(const std::vector<std::string>& clusters, const Dialect& scheduler) {
  const std::string names = join(clusters, ", ");
  if (!scheduler.has_steps)
    return fmt::format("No agent has measured a job of {}, so there are only {}.", names,
                       scheduler.terms.own_figures);
  return fmt::format(
      "Neither agents nor Jobstats have measured a job of {}. {} need the records of steps, and have nothing on GPUs.",
      names, scheduler.terms.own_figures);
}

}  // namespace crossjack::alerts
