#pragma once

#include "model/report.h"
#include "output/json/report_json.h"
#include "programs/common/site/reporter.h"
#include "programs/server/access.h"
#include "programs/server/scheduler_poller.h"
#include "programs/server/usage_ingest.h"

namespace crossjack {

// Puts records and measurements together into reports, of the jobs that a viewer may see and no others.
// An empty cluster means any. What cannot be answered throws a Refusal.
class JobFinder {
 public:
  JobFinder(Store& store, UsageIngest& ingest, AgentRegistry& agents, SchedulerPoller& poller,
            const Reporter& reporter)
      : store_(store), ingest_(ingest), agents_(agents), poller_(poller), reporter_(reporter) {}

  Report job(const Viewer& viewer, const std::string& cluster, const std::string& id, Timestamp now);
  // The viewer's own job that was submitted last, preferring one that has started.
  Report latest(const Viewer& viewer, const std::string& cluster, Timestamp now);

  // A filter that has an owner already is kept to that owner's jobs.
  views::ReportPage list(const Viewer& viewer, RunFilter filter, Timestamp now);
  // For the server's own use.
  Report measured(Job job);
  void attach_measurements(Job& job);
  // The newest that any server has of each usage with this raw id or SLUID.
  std::vector<NodeUsage> usages_named(const std::string& name);

 private:
  std::optional<Job> recorded(const Viewer& viewer, const std::string& cluster, const std::string& id,
                              Timestamp now);
  std::optional<std::string> refresh(const Viewer& viewer, const RunFilter& filter, Timestamp now);

  Store& store_;
  UsageIngest& ingest_;
  AgentRegistry& agents_;
  SchedulerPoller& poller_;
  const Reporter& reporter_;
};

}  // namespace crossjack
