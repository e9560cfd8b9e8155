#pragma once

#include "model/report.h"

// Between Jobstats' summaries and reports.

namespace crossjack {

// The share of the run's nodes that the summary has figures for.
double summary_coverage(const JobstatsSummary& summary, const Report& run);

// Replaces the report's use and coverage, and those of its nodes.
void take_summary(Report& run, const JobstatsSummary& summary, Seconds running);
void take_gpu_use(Report& run, const JobstatsSummary& summary);

// Of the nodes that an agent measured. The report must have its nodes.
JobstatsSummary summary_of(const Report& run);

// The four percentages as Jobstats rounds them. One is unknown if a node lacks its figure, or if it is over
// 100.
struct JobstatsMeters {
  Figure cpu;
  Figure memory;
  Figure gpu;
  Figure gpu_memory;
};
JobstatsMeters meters_of(const JobstatsSummary& summary, Seconds elapsed);

}  // namespace crossjack
