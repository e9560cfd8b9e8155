#include "analysis/report/gpu_use.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "analysis/findings/limits.h"
#include "analysis/report/chart.h"
#include "analysis/report/combine.h"
#include "analysis/report/held_cards.h"
#include "base/text.h"
#include "model/gpu_models.h"

namespace crossjack {
namespace {

constexpr double least_watched = 0.9;

// What is known of one node's GPUs in all.
struct GpuWatch {
  Seconds without_cgroup = 0;  // An agent saw that nothing of the job's was there.
  Seconds watched = 0;         // A process of the job's on any card would have been seen.
  bool named = false;          // Its cards are all that the scheduler gave it there.
};

GpuWatch watch_of(const NodeCoverage& node) {
  GpuWatch watch;
  for (Span idle : node.sampled.list()) {
    idle = idle.within(node.due);
    watch.without_cgroup += idle.length() - node.alive.overlap(idle);
  }
  for (const NodeUsage* usage : node.usages) {
    watch.watched += usage->gpu_use_in_doubt ? 0 : usage->gpu_watch_seconds;
    watch.named |= std::ranges::any_of(usage->gpus, is_named);
  }
  return watch;
}

double covered_share(Seconds known, const NodeCoverage& node) {
  const Seconds due = node.due.length();
  return efficiency(known, due - std::min(unread_gpu_edges, due / 2)).value_or(0);
}

GpuCard card_of(const HeldCard& own, const NodeCoverage& node, const GpuWatch& watch, double running_share) {
  const GpuUsage& last = own.last();
  GpuCard card{node.name, last.gpu.uuid, last.gpu.minor, last.gpu.model, last.gpu.slice, last.evidence};
  card.shared = own.shared;
  std::vector<const Tally*> tallies;
  for (const auto& [usage, held] : own.holdings) {
    const auto at_site = [offset = usage->clock_offset](Figure time) {
      return time ? Figure(*time + offset) : std::nullopt;
    };
    tallies.push_back(&held->tally);
    card.opened |= held->opened;
    card.sensor_failed |= held->sensor_failed;
    raise_to(card.last_busy_time, at_site(held->last_busy_at));
    if (held->last_xid) card.last_xid = held->last_xid;
    if (const auto& busy = held->tally.stats["gpu_utilization"]) {
      card.measured_since = at_site(held->measured_since);
      card.measured_until = at_site(busy->read_at);
    }
  }
  const Tally tally = merge_in_turn(tallies);
  card.metrics = use_of(tally).metrics;
  card.memory_peak_bytes = tally.peak("gpu_memory_used_bytes");
  card.memory_total_bytes = tally.peak("gpu_memory_total_bytes");
  card.watt_hours = ratio(tally.value("gpu_energy_joules"), hour);
  card.metered_seconds = tally.stats["gpu_energy_joules"].value_or(Stat{}).seconds;
  if (const auto& watts = tally.stats["gpu_power_watts"]; watts && own.wrongly_divided) {
    card.watt_hours = watts->integral / hour;
    card.metered_seconds = watts->seconds;
  }
  if (!card.opened && has_host_managed_memory(card.model) && card.memory_peak_bytes > 0.0)
    card.memory_peak_bytes.reset();
  card.coverage = 0;
  if (const auto& busy = tally.stats["gpu_utilization"]) {
    // Until a process is first seen on a card, the job does nothing with it.
    const Seconds known = std::max(busy->seconds, card.evidence == evidence::process ? watch.watched : 0) +
                          watch.without_cgroup;
    card.coverage = covered_share(known, node);
    card.utilization = efficiency(busy->integral, known * running_share);
  }
  return card;
}

// The GPUs that the scheduler gave and that no node names were never opened, if every node would know.
void add_unopened(GpuUse& gpu, const RunCoverage& coverage, const std::vector<GpuWatch>& watches) {
  constexpr double most_cards = 100'000;
  std::vector<const NodeCoverage*> candidates;
  Figure least;
  for (std::size_t i = 0; i < watches.size(); ++i) {
    if (watches[i].named) continue;
    candidates.push_back(&coverage.nodes[i]);
    lower_to(least, covered_share(watches[i].watched + watches[i].without_cgroup, coverage.nodes[i]));
  }
  if (!least || *least < least_watched || gpu.allocated > most_cards) return;
  GpuCard card{.node = candidates.size() == 1 ? candidates.front()->name : "",
               .evidence = evidence::elimination,
               .coverage = least,
               .utilization = 0,
               .memory_peak_bytes = 0};
  if (*least == 1) {
    card.measured_since = coverage.span.from;
    for (const NodeCoverage* node : candidates) lower_to(card.measured_until, node->due.to);
  }
  while (static_cast<double>(gpu.cards.size()) < gpu.allocated) gpu.cards.push_back(card);
}

// Where accounting does not count GPUs, the cards are the count only if no node can have had more.
bool has_all_cards(const RunCoverage& coverage, const std::vector<GpuWatch>& watches, bool has_any) {
  for (std::size_t i = 0; i < watches.size(); ++i) {
    const NodeCoverage& node = coverage.nodes[i];
    // Processes show no card that was given and never opened, so they cannot show that it had none.
    const bool is_watched =
        has_any && covered_share(watches[i].watched + watches[i].without_cgroup, node) >= least_watched;
    if (!names_its_cards(node) && !is_watched) return false;
  }
  return !watches.empty();
}

void add_series(Chart& chart, GpuCard& card, const HeldCard& own, const NodeCoverage& node) {
  for (const Metric metric : {Metric("gpu_utilization"), Metric("gpu_memory_used_bytes")}) {
    std::vector<Figure> values =
        gpu_series(chart, node, own.holdings, metric, card.evidence == evidence::process);
    if (std::ranges::none_of(values, &Figure::has_value)) continue;
    const auto [sums, is_new] = chart.series.try_emplace(std::string(metric->series), values);
    for (std::size_t i = 0; !is_new && i < values.size(); ++i)
      sums->second[i] = sums->second[i] && values[i]
                            ? Figure(sums->second[i].value_or(0) + values[i].value_or(0))
                            : std::nullopt;
    if (metric == Metric("gpu_utilization")) card.timeline = std::move(values);
  }
}

void add_gpu_notes(Report& run) {
  std::set<double> xids;
  Figure throttled;
  for (const GpuCard& card : run.gpu.cards) {
    if (card.last_xid) xids.insert(*card.last_xid);
    if (const auto found = card.metrics.find("gpu_throttled"); found != card.metrics.end())
      raise_to(throttled, found->second.mean);
  }
  if (!xids.empty())
    run.notes.push_back(fmt::format(
        "The GPU driver reported Xid error {:.0f} while it ran. 13, 31 and 43 mostly mean a fault in the program; tell an admin of any other.",
        *xids.rbegin()));
  if (throttled >= 0.1)
    run.notes.push_back(
        fmt::format("Heat or the power supply slowed a GPU for {} of the time; tell an admin.",
                    format_percent(throttled.value_or(0))));
  if (std::ranges::any_of(run.gpu.cards, &GpuCard::sensor_failed))
    run.notes.emplace_back(
        "A busy GPU's activity counters read zero, so they are left out; an admin can reset the card.");
  if (run.gpu.shared)
    run.notes.emplace_back(
        "It shared a GPU. Its memory there is its own; utilization is the whole card's, and the energy is divided.");
}

}  // namespace

void sum_up_cards(GpuUse& gpu) {
  Figure busy;
  Figure known;
  Figure used;
  Figure total;
  std::map<std::string, std::pair<double, double>> activities;
  for (const GpuCard& card : gpu.cards) {
    add_to(busy, product(card.utilization, card.coverage));
    add_to(known, card.coverage);
    if (card.utilization)
      add_to(gpu.unused, *card.utilization < findings::limit::idle_gpu.usual &&
                                 card.coverage >= findings::limit::least_gpu_coverage.usual && !card.shared
                             ? 1
                             : 0);
    if (card.memory_total_bytes) add_to(used, card.memory_peak_bytes);
    if (card.memory_peak_bytes) add_to(total, card.memory_total_bytes);
    raise_to(gpu.memory_peak_bytes, card.memory_peak_bytes);
    gpu.shared |= card.shared;
    for (const Metric metric : gpu_profile_metrics)
      if (const auto found = card.metrics.find(std::string(metric->name)); found != card.metrics.end()) {
        auto& [sum, count] = activities[found->first.substr(std::string_view("gpu_").size())];
        sum += found->second.mean.value_or(0);
        ++count;
      }
  }
  gpu.utilization = efficiency(busy, known);
  gpu.coverage = efficiency(known, gpu.allocated);
  gpu.memory_efficiency = efficiency(used, total);
  for (const auto& [name, sum] : activities) gpu.activity[name] = sum.first / sum.second;
}

void put_gpus_in_doubt(Report& run) {
  GpuUse& gpu = run.gpu;
  gpu.in_doubt = true;
  gpu.coverage = gpu.unused = std::nullopt;
  for (GpuCard& card : gpu.cards) card.coverage = card.measured_since = std::nullopt;
  run.notes.emplace_back(
      gpu.allocated == 0.0 ? "It used a GPU that the scheduler's record does not give it, which is left out."
                           : "It is uncertain which of the GPUs were its own, so their use is not judged.");
}

bool take_measured_gpus(Report& run, const MeasuredRun& measured, const RunCoverage& coverage,
                        Seconds running) {
  const double running_share = efficiency(running + 2, coverage.span.length()).value_or(1);
  const HeldCards held = held_cards(measured, coverage);
  std::vector<GpuWatch> watches;
  std::ranges::transform(coverage.nodes, std::back_inserter(watches), watch_of);
  for (const HeldCard& own : held.cards) {
    const NodeCoverage& node = coverage.nodes[own.node];
    GpuCard& card = run.gpu.cards.emplace_back(card_of(own, node, watches[own.node], running_share));
    if (run.timeline) add_series(*run.timeline, card, own, node);
  }
  if (!held.in_doubt) add_unopened(run.gpu, coverage, watches);
  const bool is_uncounted = run.scheduler->may_omit_gpus && !run.gpu.allocated;
  const bool is_counted = is_uncounted ? has_all_cards(coverage, watches, !held.cards.empty())
                                       : run.gpu.allocated || !held.cards.empty();
  if (is_counted) run.gpu.allocated = held.count;
  if (is_uncounted && run.gpu.allocated == 0.0) run.gpu = {.allocated = 0};
  if (!run.gpu.cards.empty()) {
    sum_up_cards(run.gpu);
    if (!run.gpu.allocated)
      run.notes.push_back(fmt::format("It held at least {}. {}'s accounting does not count them{}.",
                                      count_of(static_cast<double>(run.gpu.cards.size()), "GPU"),
                                      run.scheduler->title,
                                      is_counted ? "" : ", and agents did not see all its nodes"));
    run.sources["gpu"] = !run.scheduler->is_scheduler() ? source::processes : source::agent;
    add_gpu_notes(run);
  }
  if (held.in_doubt) put_gpus_in_doubt(run);
  return !held.in_doubt && !held.overclaimed;
}

Figure gpus_held(const Run& record, const Report& run) {
  if (!record.scheduler->may_omit_gpus || record.gpus > 0.0 || !run.gpu.allocated) return record.gpus;
  if (record.gpu_type == "shard") return 0;
  return *run.gpu.allocated - static_cast<double>(std::ranges::count_if(run.gpu.cards, &GpuCard::shared));
}

GpuUse total_gpu_use(const std::vector<Report>& members) {
  GpuUse total;
  for (const Report& member : members) {
    for (const auto figure : {&GpuUse::allocated, &GpuUse::unused}) add_to(total.*figure, member.gpu.*figure);
    for (const auto figure :
         {&GpuUse::task_peak_utilization, &GpuUse::task_peak_memory_bytes, &GpuUse::memory_peak_bytes})
      raise_to(total.*figure, member.gpu.*figure);
    total.shared |= member.gpu.shared;
    total.in_doubt |= member.gpu.in_doubt;
  }
  for (const auto figure : {&GpuUse::utilization, &GpuUse::memory_efficiency, &GpuUse::coverage}) {
    Figure sum;
    Figure weights;
    for (const Report& member : members) {
      const Figure share = member.gpu.*figure;
      const double weight = member.gpu.allocated.value_or(0) * member.elapsed_seconds.value_or(0);
      add_to(sum, product(share, weight));
      if (share || figure == &GpuUse::coverage) add_to(weights, weight);
    }
    total.*figure = ratio(sum, weights);
  }
  return total;
}

}  // namespace crossjack
