#pragma once

#include "model/report.h"
#include "output/json/report_json.h"
#include "programs/common/site/reporter.h"
#include "programs/server/access.h"
#include "programs/server/collector.h"
#include "programs/server/follower.h"

namespace crossjack {

// Puts records and measurements together into reports, of the jobs that a viewer may see and no others.
// An empty cluster means any. What cannot be answered throws a Refusal.
class JobFinder {
 public:
  JobFinder(Store& store, Collector& collector, AgentRegistry& agents, Follower& follower,
            const Reporter& reporter)
      : store_(store), collector_(collector), agents_(agents), follower_(follower), reporter_(reporter) {}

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
  Collector& collector_;
  AgentRegistry& agents_;
  Follower& follower_;
  const Reporter& reporter_;
};

}  // namespace crossjack
