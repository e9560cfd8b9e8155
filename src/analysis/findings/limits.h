#pragma once

#include <map>
#include <string>

#include "base/units.h"

namespace crossjack::findings {

// Where waste begins to be worth a word, and how much room advice leaves. Each is the setting of the same
// name in the section `advice`, where it is explained.
struct Limits {
  double most_findings = 3;
  Bytes memory_per_core = 4 * gibibyte;
  Seconds shortest_run = 10;
  double least_coverage = 0.98;
  double idle_cpus = 0.05;
  double low_cpu_efficiency = 0.6;
  double aimed_cpu_efficiency = 0.8;
  double most_threads_per_cpu = 1.75;
  double least_node_balance = 0.75;
  double most_io_wait = 0.3;
  double most_memory_wait = 0.1;
  double most_idle_end = 0.25;
  Bytes least_memory_growth = 128 * mebibyte;
  double low_memory_efficiency = 0.5;
  Bytes least_unused_memory = 256 * mebibyte;
  Bytes least_unused_sampled_memory = gibibyte;
  double memory_headroom = 1.2;
  double low_time_efficiency = 0.25;
  Seconds least_unused_time = 30 * minute;
  double time_headroom = 1.5;
  Seconds short_job = minute;
  double fewest_short_jobs = 20;
  Seconds job_overhead = 5;
  double fewest_past_runs = 3;
  double idle_gpu = 0.005;
  double low_gpu_utilization = 0.4;
  double least_gpu_coverage = 0.9;
  double cores_per_gpu = 32;
  std::map<std::string, Bytes> smaller_gpus;

  bool operator==(const Limits&) const = default;
};

}  // namespace crossjack::findings
