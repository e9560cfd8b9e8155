#pragma once

#include "analysis/report.h"
#include "server/access.h"
#include "server/collector.h"
#include "server/follower.h"

namespace crossjack {

// Puts records and measurements together into reports, of the jobs that a viewer may see and no others.
// An empty cluster means any. What cannot be answered throws a Refusal.
class JobFinder {
 public:
  JobFinder(Store& store, Collector& collector, AgentRegistry& agents, Follower& follower)
      : store_(store), collector_(collector), agents_(agents), follower_(follower) {}

  Report job(const Viewer& viewer, const std::string& cluster, const std::string& id, Timestamp now);
  // The viewer's own job that was submitted last, preferring one that has started.
  Report latest(const Viewer& viewer, const std::string& cluster, Timestamp now);

  struct Page {
    std::vector<Report> reports;  // One for each plain job, array task and component.
    std::optional<std::size_t> next_offset;
  };
  Page list(const Viewer& viewer, RunFilter filter, Timestamp now);

 private:
  std::optional<Job> recorded(const Viewer& viewer, const std::string& cluster, const std::string& id,
                              Timestamp now);
  Report measured(Job job);

  Store& store_;
  Collector& collector_;
  AgentRegistry& agents_;
  Follower& follower_;
};

}  // namespace crossjack
