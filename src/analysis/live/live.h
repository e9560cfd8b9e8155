#pragma once

#include <functional>
#include <string>
#include <vector>

#include <map>
#include <span>
#include "model/job.h"
#include "model/live.h"

// Makes the live view from the latest node usages.

namespace crossjack {

LiveNode live_node_of(const NodeUsage& usage, Seconds interval, bool with_processes);

// When a node's agent last reported, and whether that is recent.
struct Heard {
  Figure time;
  bool recently = false;
};

using LiveNodesByRawId = std::map<std::string, std::vector<LiveNode>>;

// Whether a node's or a record's cluster is the wanted one. An empty name stands for any.
bool is_on(const std::string& wanted, const std::string& cluster);

// The one join of running jobs' records with what agents report. It takes from `nodes` those that it uses.
std::vector<LiveJob> join_live(std::span<const Run> records, LiveNodesByRawId& nodes, Timestamp now,
                               const std::function<Heard(const Run&, const std::string& node)>& heard = {});

// Without a record, there must be a node. `heard` is asked about the record's nodes that are not among these.
LiveJob live_job_of(const Run* record, std::vector<LiveNode> nodes,
                    const std::function<Heard(const std::string&)>& heard, Timestamp now);

struct LiveDetail {
  enum class By { job, user, node };

  By by = By::job;
  bool all_processes = false;

  // Throws a UsageError.
  static By parse_by(std::string_view text);
};

// Sorts the jobs and adds any groups. Only a job that was asked for by its id keeps its nodes.
LiveView live_view_of(std::vector<LiveJob> jobs, bool by_id, LiveDetail detail, Timestamp now);

// Of a job's processes, with their nodes.
std::vector<std::pair<const LiveNode*, const LiveProcess*>> busiest_first(const LiveJob& job,
                                                                          std::size_t most = SIZE_MAX);

}  // namespace crossjack
