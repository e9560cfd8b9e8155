#include "analysis/report/coverage.h"

#include <algorithm>

#include "analysis/report/join.h"
#include "base/hostlist.h"
#include "model/resize.h"

namespace crossjack {
namespace {

// Between a cgroup's making or removal and the time that the scheduler records for it.
constexpr Seconds edge = 1.5;

// The scheduler's whole seconds would make a short job look mostly idle, so usages sharpen its ends.
Span sharpened(const MeasuredRun& run, Timestamp now) {
  Span span = allocation_span(run.record, now);
  Figure first;
  Figure last;
  for (const NodeUsage& usage : run.usages) {
    lower_to(first, usage.lifetime().from);
    raise_to(last, usage.ended_at.value_or(usage.sampled_at) + usage.clock_offset);
  }
  if (!first || !last) return span;
  // A resized job goes on in its next run at once.
  if (run.record.ended_at && !ends_in_resize(run.record)) span.to = std::clamp(*last, span.to, span.to + 1);
  if (*first > span.from && *first < std::min(span.from + edge, span.to)) span.from = *first;
  // An instant job whose measurements lie wholly beside its second.
  return span.length() > 0 ? span : Span{*first, *last};
}

void add_usage(NodeCoverage& node, const NodeUsage& usage) {
  const Span life = usage.lifetime();
  const Span padded{life.from - edge, life.to + (usage.complete ? edge : 0)};
  const auto& cpu = usage.tally.stats["cpu_seconds"];
  node.alive.add(life);
  if (!cpu) return;
  node.counted.add(padded);
  // Without a gap, the usage itself shows that an agent was watching.
  if (cpu->seconds > 0 && cpu->seconds >= life.length() - edge / 2) node.sampled.add(padded);
}

// What follows the last reading of a usage that is not known to have ended then.
void remove_unread_end(NodeCoverage& node, const NodeUsage& usage, Timestamp run_end) {
  if (!usage.tally.stats["cpu_seconds"]) node.counted.remove(usage.lifetime());
  if (usage.complete) return;
  const Span unread{usage.lifetime().to, usage.ended_at ? *usage.ended_at + usage.clock_offset : run_end};
  node.sampled.remove(unread);
  node.counted.remove(unread);
}

// The latest time that a live agent has reported on in full.
Timestamp reported_until(const NodeCoverage& node, const Watch& watch) {
  Timestamp until = watch.spans.list().back().to;
  for (const NodeUsage* usage : node.usages)
    if (!usage->ended_at) until = std::min(until, usage->lifetime().to);
  return until;
}

NodeCoverage cover_node(NodeCoverage node, const MeasuredRun& run, Span span) {
  node.due = span;
  if (const auto watch = run.watches.find(node.name);
      watch != run.watches.end() && !watch->second.spans.list().empty()) {
    node.sampled = node.counted = watch->second.spans;
    const Timestamp until = reported_until(node, watch->second);
    if (!run.record.ended_at && watch->second.live && until > span.from)
      node.due.to = std::min(span.to, until);
  }
  for (const NodeUsage* usage : node.usages) add_usage(node, *usage);
  for (const NodeUsage* usage : node.usages) remove_unread_end(node, *usage, span.to);
  return node;
}

// A step that the scheduler knows of and no usage does was missed, so its node cannot be called idle.
void remove_missed_steps(RunCoverage& coverage, const Run& record) {
  std::map<std::string_view, NodeCoverage*> by_name;
  for (NodeCoverage& node : coverage.nodes) by_name[node.name] = &node;
  std::map<std::string_view, std::vector<NodeCoverage*>> by_list;
  for (const StepRecord& step : record.steps) {
    if (!step.started_at) continue;
    const auto [nodes, is_new] = by_list.try_emplace(step.node_list);
    if (is_new)
      for (const std::string& name : expand_hostlist(step.node_list).value_or(std::vector<std::string>()))
        if (const auto node = by_name.find(name); node != by_name.end())
          nodes->second.push_back(node->second);
    const Span span{*step.started_at, step.ended_at.value_or(coverage.span.to) + 1};
    for (NodeCoverage* node : nodes->second) {
      const auto& lives = node->alive.list();
      const auto next = std::ranges::lower_bound(lives, span.from - edge, {}, &Span::to);
      const bool seen =
          (next != lives.end() && next->from <= span.to + edge) || (lives.empty() && !node->usages.empty());
      if (seen) continue;
      node->sampled.remove(span);
      node->counted.remove(span);
    }
  }
}

}  // namespace

double NodeCoverage::share(const Spans& spans) const {
  if (due.length() <= 0) return 0;
  const double part = spans.overlap(due) / due.length();
  return part > 0.9999 ? 1 : part;
}

RunCoverage cover(const MeasuredRun& run, Timestamp now) {
  RunCoverage coverage{sharpened(run, now), {}};
  std::map<std::string_view, std::vector<const NodeUsage*>> by_node;
  for (const NodeUsage& usage : run.usages) by_node[usage.key.node].push_back(&usage);
  for (const std::string& name : nodes_of(run.record))
    coverage.nodes.push_back(cover_node({.name = name, .usages = by_node[name]}, run, coverage.span));
  remove_missed_steps(coverage, run.record);
  return coverage;
}

}  // namespace crossjack
