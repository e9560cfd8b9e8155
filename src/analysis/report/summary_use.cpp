#include "analysis/report/summary_use.h"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/report/combine.h"
#include "analysis/report/gpu_use.h"
#include "base/hostlist.h"
#include "base/text.h"

namespace crossjack {
namespace {

using Node = JobstatsSummary::Node;

bool has_use(const Node& node) { return node.cpu_seconds || node.used_bytes; }

NodeReport report_node(const std::string& name, const Node& figures, Seconds running) {
  NodeReport node{{}, name, has_use(figures) ? "measured" : "unknown", has_use(figures) ? 1.0 : 0.0};
  node.cpu.allocated = figures.cpus;
  if (!is_impossible(figures.cpu_seconds, figures.cpus, running)) node.cpu.seconds = figures.cpu_seconds;
  rate_cpu(node.cpu, running);
  node.memory.allocated_bytes = figures.total_bytes;
  node.memory.peak_bytes = node.memory.fullest_node_bytes = figures.used_bytes;
  node.memory.efficiency = efficiency(figures.used_bytes, figures.total_bytes);
  node.memory.spike_may_be_missed = figures.used_bytes.has_value();
  return node;
}

// A ratio of sums that is unknown once any term is.
class StrictRatio {
 public:
  void add(Figure part, Figure whole) {
    lacking_ |= !part || !whole;
    part_ += part.value_or(0);
    whole_ += whole.value_or(0);
  }
  [[nodiscard]] Figure share() const { return lacking_ ? std::nullopt : ratio(part_, whole_); }
  [[nodiscard]] Figure percent() const {
    return lacking_ || part_ > whole_ ? std::nullopt : ratio(100 * part_, whole_);
  }

 private:
  bool lacking_ = false;
  double part_ = 0;
  double whole_ = 0;
};

struct GpuRatios {
  StrictRatio busy;
  StrictRatio memory;
};

GpuRatios gpu_ratios(const JobstatsSummary& summary) {
  GpuRatios ratios;
  for (const auto& [name, node] : summary.nodes) {
    for (const auto& [minor, gpu] : node.gpus) {
      ratios.busy.add(gpu.percent_busy, 100);
      ratios.memory.add(gpu.used_bytes, gpu.total_bytes);
    }
  }
  return ratios;
}

// Halves go to the even side.
Figure rounded(Figure value) { return value ? Figure(std::nearbyint(*value)) : std::nullopt; }

}  // namespace

double summary_coverage(const JobstatsSummary& summary, const Report& run) {
  const auto known =
      std::ranges::count_if(summary.nodes, [](const auto& entry) { return has_use(entry.second); });
  return efficiency(static_cast<double>(known),
                    run.node_count.value_or(static_cast<double>(summary.nodes.size())))
      .value_or(0);
}

void take_summary(Report& run, const JobstatsSummary& summary, Seconds running) {
  std::map<std::string_view, std::size_t> unseen;
  for (std::size_t i = 0; i < run.nodes.size(); ++i) unseen[short_host_name(run.nodes[i].name)] = i;
  std::vector<NodeReport> nodes;
  for (const auto& [name, figures] : summary.nodes) {
    const auto known = unseen.extract(short_host_name(name));
    nodes.push_back(report_node(known ? run.nodes[known.mapped()].name : name, figures, running));
    if (figures.cpu_seconds && !nodes.back().cpu.seconds && run.notes.empty())
      run.notes.push_back(fmt::format(
          "The Jobstats summary has more CPU time on {} than the job's CPUs can give; it is left out.",
          name));
  }
  // Jobstats goes by host names, which need not be Slurm's.
  for (const auto& [name, index] : unseen)
    if (nodes.size() < run.nodes.size()) nodes.push_back(report_node(run.nodes[index].name, {}, running));
  run.coverage = summary_coverage(summary, run);
  run.nodes = std::move(nodes);
  if (!run.node_count) run.node_count = static_cast<double>(run.nodes.size());
  run.timeline.reset();
  static_cast<Use&>(run) = combine_all(run.nodes, Arrangement::side_by_side);
}

void take_gpu_use(Report& run, const JobstatsSummary& summary) {
  std::vector<GpuCard> listed;
  for (const auto& [name, node] : summary.nodes)
    for (const auto& [minor, gpu] : node.gpus)
      listed.push_back({.node = name,
                        .minor = to_number<std::uint16_t>(minor),
                        .evidence = evidence::jobstats,
                        .coverage = node.total_bytes ? Figure(gpu.percent_busy ? 1 : 0) : std::nullopt,
                        .utilization = efficiency(gpu.percent_busy, 100),
                        .memory_peak_bytes = gpu.used_bytes,
                        .memory_total_bytes = gpu.total_bytes});
  if (listed.empty()) return;
  // Its exporters were not both at work, so the GPU figures may be of any part of the run.
  if (!std::ranges::all_of(listed, &Figure::has_value, &GpuCard::coverage))
    run.notes.emplace_back("The Jobstats summary is incomplete, so its GPU figures are not judged.");
  const bool has_too_many = run.gpu.allocated > 0.0 && static_cast<double>(listed.size()) > run.gpu.allocated;
  while (has_too_many && static_cast<double>(listed.size()) > run.gpu.allocated)
    listed.erase(std::ranges::min_element(listed, {}, &GpuCard::utilization));
  const auto cards = static_cast<double>(listed.size());
  run.gpu = {.allocated = run.gpu.allocated,
             .task_peak_utilization = run.gpu.task_peak_utilization,
             .task_peak_memory_bytes = run.gpu.task_peak_memory_bytes,
             .cards = std::move(listed)};
  if (!(run.gpu.allocated > 0.0)) run.gpu.allocated = cards;
  sum_up_cards(run.gpu);
  if (has_too_many) {
    put_gpus_in_doubt(run);
  } else {
    const GpuRatios ratios = gpu_ratios(summary);
    run.gpu.utilization = efficiency(ratios.busy.share(), 1);
    run.gpu.memory_efficiency = efficiency(ratios.memory.share(), 1);
  }
  if (run.gpu.utilization || run.gpu.memory_efficiency) run.sources["gpu"] = source::jobstats;
  if (cards < run.gpu.allocated)
    run.notes.push_back(fmt::format("The GPU figures are of only {}.", count_of(cards, "GPU")));
}

JobstatsSummary summary_of(const Report& run) {
  JobstatsSummary summary;
  if (!run.sources.contains("memory") || run.sources.at("memory") != source::agent) return summary;
  for (const NodeReport& node : run.nodes)
    if (node.status != "unknown")
      summary.nodes[node.name] = {node.cpu.allocated, node.cpu.seconds, node.memory.peak_bytes,
                                  node.memory.allocated_bytes};
  Figure usual_total;
  for (const GpuCard& card : run.gpu.cards) raise_to(usual_total, card.memory_total_bytes);
  for (const GpuCard& card : run.gpu.cards) {
    const auto node = card.node.empty() ? summary.nodes.begin() : summary.nodes.find(card.node);
    if (node == summary.nodes.end()) continue;
    // Slices have their card's minor number, and a card that was never opened has none that is known.
    auto& gpus = node->second.gpus;
    std::string key = card.minor          ? fmt::format("{:.0f}", *card.minor)
                      : card.uuid.empty() ? "unopened"
                                          : card.uuid;
    if (gpus.contains(key)) key += fmt::format(".{}", gpus.size());
    gpus[key] = {card.coverage >= 0.9 ? product(card.utilization, 100) : std::nullopt, card.memory_peak_bytes,
                 card.memory_total_bytes ? card.memory_total_bytes : usual_total};
  }
  return summary;
}

JobstatsMeters meters_of(const JobstatsSummary& summary, Seconds elapsed) {
  StrictRatio cpu;
  StrictRatio memory;
  for (const auto& [name, node] : summary.nodes) {
    cpu.add(node.cpu_seconds, node.cpus ? Figure(*node.cpus * elapsed) : std::nullopt);
    memory.add(node.used_bytes, node.total_bytes);
  }
  const GpuRatios gpus = gpu_ratios(summary);
  JobstatsMeters meters{cpu.percent(), rounded(memory.percent()), rounded(gpus.busy.percent()),
                        rounded(gpus.memory.percent())};
  if (meters.cpu) meters.cpu = std::floor(std::nearbyint(*meters.cpu * 10) / 10);
  return meters;
}

}  // namespace crossjack
