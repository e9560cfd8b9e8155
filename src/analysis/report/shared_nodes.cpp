#include "analysis/report/shared_nodes.h"

#include <fmt/core.h>

#include "analysis/report/chart.h"
#include "analysis/report/combine.h"

namespace crossjack {

void take_shared_nodes(Report& report, const MeasuredRun& run, Timestamp now) {
  if (run.whole_nodes.empty() || report.timeline) return;
  const MeasuredRun whole{run.record, run.whole_nodes};
  const auto chart = chart_of(cover(whole, now));
  if (!chart) return;
  report.timeline = {chart->start_time, chart->step_seconds, {}};
  for (const auto& [name, values] : chart->series) report.timeline->series["node_" + name] = values;
  Figure busy;
  Figure memory;
  for (const NodeUsage& node : run.whole_nodes) {
    add_to(busy, node.tally.stats["cpu_seconds"].value_or(Stat{}).mean());
    add_to(memory, node.tally.peak("memory_used_bytes"));
  }
  report.notes.push_back(fmt::format(
      "It did not have its nodes to itself, so LDMS's figures are theirs and not the job's: {} CPUs busy on average, and {} at peak.",
      busy ? format_amount(*busy) : "?", memory ? format_bytes(*memory) : "unknown memory"));
}

}  // namespace crossjack
