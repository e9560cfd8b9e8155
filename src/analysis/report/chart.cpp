#include "analysis/report/chart.h"

#include <algorithm>
#include <cmath>

namespace crossjack {
namespace {

constexpr Seconds finest_step = 0.25;
// A sum that lacks more of the nodes than this would look like a dip.
constexpr double most_missing_nodes = 0.1;

struct Grid {
  Span span;
  std::size_t steps;

  [[nodiscard]] Seconds width() const { return span.length() / static_cast<double>(steps); }
  [[nodiscard]] Span step(std::size_t index) const {
    const Timestamp from = span.from + width() * static_cast<double>(index);
    return {from, from + width()};
  }
  [[nodiscard]] std::size_t index_at(Timestamp time) const {
    return static_cast<std::size_t>(
        std::clamp((time - span.from) / width(), 0.0, static_cast<double>(steps - 1)));
  }
};

// The metric's mean in each step, over the time in which the node had a cgroup. Each usage comes with the
// place of the GPU that the metric is of, if any.
std::vector<Figure> means_while_alive(const std::vector<std::pair<const NodeUsage*, std::uint32_t>>& usages,
                                      Metric metric, const Grid& grid) {
  std::vector<double> integrals(grid.steps);
  std::vector<Seconds> seconds(grid.steps);
  for (const auto& [usage, gpu] : usages) {
    const auto series = std::ranges::find(usage->timelines, std::pair(metric, gpu), [](const Series& each) {
      return std::pair(each.metric, each.gpu);
    });
    if (series == usage->timelines.end()) continue;
    const auto& buckets = series->timeline.buckets();
    for (std::size_t b = 0; b < buckets.size(); ++b) {
      const Span aligned = series->timeline.span_of(b);
      const Span span = Span{aligned.from + usage->clock_offset, aligned.to + usage->clock_offset}.within(
          usage->lifetime());
      if (span.length() <= 0) continue;
      for (std::size_t i = grid.index_at(span.from); i <= grid.index_at(span.to); ++i) {
        const Seconds weight = buckets[b].seconds * grid.step(i).within(span).length() / span.length();
        integrals[i] += buckets[b].mean * weight;
        seconds[i] += weight;
      }
    }
  }
  std::vector<Figure> means(grid.steps);
  for (std::size_t i = 0; i < grid.steps; ++i) means[i] = ratio(integrals[i], seconds[i]);
  return means;
}

// A watched node without a cgroup counts as zero. Unknown where most of a step was not watched.
Figure node_value(const NodeCoverage& node, Span step, Figure mean_while_alive) {
  const Span due = step.within(node.due);
  if (due.length() <= 0 || node.sampled.overlap(due) < due.length() / 2) return std::nullopt;
  const double alive = std::min(1.0, node.alive.overlap(due) / node.sampled.overlap(due));
  if (!mean_while_alive && alive > 0.5) return std::nullopt;
  return mean_while_alive.value_or(0) * alive;
}

std::vector<Figure> sum_over_nodes(const std::vector<const NodeCoverage*>& nodes, Metric metric,
                                   const Grid& grid) {
  std::vector<Figure> sums(grid.steps);
  std::vector<double> missing(grid.steps);
  for (const NodeCoverage* node : nodes) {
    std::vector<std::pair<const NodeUsage*, std::uint32_t>> usages;
    usages.reserve(node->usages.size());
    for (const NodeUsage* usage : node->usages) usages.emplace_back(usage, 0);
    const auto means = means_while_alive(usages, metric, grid);
    for (std::size_t i = 0; i < grid.steps; ++i) {
      const Figure value = node_value(*node, grid.step(i), means[i]);
      add_to(sums[i], value);
      if (!value) ++missing[i];
    }
  }
  for (std::size_t i = 0; i < grid.steps; ++i)
    if (missing[i] > most_missing_nodes * static_cast<double>(nodes.size())) sums[i].reset();
  return sums;
}

Grid grid_of(const Chart& chart) {
  const std::size_t steps = chart.series.begin()->second.size();
  return {{chart.start_time, chart.start_time + chart.step_seconds * static_cast<double>(steps)}, steps};
}

}  // namespace

std::optional<Chart> chart_of(const RunCoverage& coverage) {
  std::vector<const NodeCoverage*> nodes;
  PerMetric<bool> present;
  Span span = coverage.span;
  for (const NodeCoverage& node : coverage.nodes) {
    if (node.usages.empty()) continue;
    nodes.push_back(&node);
    span.to = std::min(span.to, node.due.to);
    for (const NodeUsage* usage : node.usages)
      for (const Series& series : usage->timelines) present[series.metric] = true;
  }
  if (span.length() <= 0) return std::nullopt;

  const double steps =
      std::clamp(std::floor(span.length() / finest_step), 1.0, static_cast<double>(most_chart_steps));
  const Grid grid{span, static_cast<std::size_t>(steps)};
  Chart chart{span.from, grid.width(), {}};
  for (const Metric metric : all_metrics)
    if (present[metric] && metric->scope != Scope::gpu)
      chart.series[std::string(metric->series)] = sum_over_nodes(nodes, metric, grid);
  if (chart.series.empty()) return std::nullopt;
  return chart;
}

std::map<std::string, std::vector<Figure>> node_series(const Chart& chart, const NodeCoverage& node) {
  std::map<std::string, std::vector<Figure>> series;
  for (const Metric metric : {Metric("cpu_seconds"), Metric("memory_used_bytes")})
    if (const std::string name(metric->series); chart.series.contains(name))
      series[name] = sum_over_nodes({&node}, metric, grid_of(chart));
  return series;
}

std::vector<Figure> gpu_series(const Chart& chart, const NodeCoverage& node,
                               const std::vector<std::pair<const NodeUsage*, const GpuUsage*>>& holdings,
                               Metric metric, bool idle_before) {
  const Grid grid = grid_of(chart);
  std::vector<std::pair<const NodeUsage*, std::uint32_t>> usages;
  usages.reserve(holdings.size());
  for (const auto& [usage, held] : holdings) usages.emplace_back(usage, held - usage->gpus.data());
  std::vector<Figure> values = means_while_alive(usages, metric, grid);
  const auto first = std::ranges::find_if(values, &Figure::has_value);
  if (first == values.end()) return values;
  if (idle_before) std::fill(values.begin(), first, 0.0);
  for (std::size_t i = 0; i < grid.steps; ++i) values[i] = node_value(node, grid.step(i), values[i]);
  return values;
}

}  // namespace crossjack
