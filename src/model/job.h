#pragma once

#include <map>
#include <string>
#include <vector>

#include "model/jobstats_summary.h"
#include "model/node_usage.h"
#include "model/run.h"
#include "model/spans.h"

namespace crossjack {

// When a node's agent was watching, and so would have seen any job.
struct Watch {
  Spans spans;
  bool live = false;  // The agent is reporting on time, so the newest span is still growing.
};

// What jobs can be given on a node.
struct NodeSize {
  Figure cpus;
  Figure memory_bytes;
  Figure gpus;
};

// Of one of a run's nodes, on average.
struct NodeRates {
  double flops_per_second = 0;
  double bytes_per_second = 0;
  Figure peak_flops_per_second;
  Figure peak_bytes_per_second;
  double coverage = 1;
};

struct MeasuredRun {
  Run record;
  std::vector<NodeUsage> usages;
  std::map<std::string, Watch> watches;  // By node.
  std::vector<std::string> hints;        // Why measurements that exist could not be used.
  std::optional<JobstatsSummary> summary;
  NodeSize node_size;                    // Of the smallest of its nodes.
  const char* outside_source = nullptr;  // The usages are from there, and not from agents.
  std::vector<NodeUsage> whole_nodes;    // What nodes that it shared did in all.
  std::optional<NodeRates> rates;
  bool follows_resize = false;  // The job did not start anew for this run, but changed its size.
};

// A plain job, an array task or a component of a heterogeneous job. Oldest run first; never empty.
using JobPart = std::vector<MeasuredRun>;

// The scheduler's records joined with what was measured. Every report is a pure function of this.
struct Job {
  std::string id;
  std::vector<JobPart> parts;  // Never empty.
  Timestamp now = 0;
};

// The scheduler's times are whole seconds, rounded down.
Span allocation_span(const Run& run, Timestamp now);

// Empty if the run has none yet.
std::vector<std::string> nodes_of(const Run& run);

// Those that have no usages, and whose time is known, so that other systems can be asked about them.
std::vector<MeasuredRun*> unmeasured_runs(Job& job);

}  // namespace crossjack
