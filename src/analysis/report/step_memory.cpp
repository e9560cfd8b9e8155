#include "analysis/report/step_memory.h"

#include <algorithm>
#include <numeric>

#include "analysis/report/scheduler_use.h"
#include "base/hostlist.h"
#include "base/text.h"

namespace crossjack {
namespace {

struct StepLoad {
  const StepRecord* step = nullptr;
  MemoryUse memory;
  Timestamp from = 0;
  Figure to;
  const std::vector<std::size_t>* nodes = nullptr;  // Null for all of them.
};

bool is_untimed(const StepLoad& load) {
  return !load.step->started_at && !load.step->name.empty() && is_digit(load.step->name.front());
}

// How many of the steps that have only a length can have run at once.
std::size_t most_at_once(const Run& run, const std::vector<StepLoad>& loads) {
  std::vector<double> cpus;
  Seconds total = 0;
  Seconds core_seconds = 0;
  for (const StepLoad& load : loads) {
    if (!is_untimed(load)) continue;
    if (!load.step->elapsed_seconds || !run.elapsed_seconds) return loads.size();
    total += *load.step->elapsed_seconds;
    core_seconds += *load.step->elapsed_seconds * cpus.emplace_back(load.step->cpus.value_or(0));
  }
  // Each length is rounded to a second.
  const Seconds longest = run.elapsed_seconds.value_or(0) + static_cast<double>(cpus.size()) + 5;
  if (total <= longest && total >= 0.98 * run.elapsed_seconds.value_or(0)) return 1;
  // Steps share CPUs only with --overlap, and then they mostly hold more CPU time than the job.
  if (!run.cpus || core_seconds > *run.cpus * longest) return loads.size();
  std::ranges::sort(cpus);
  std::partial_sum(cpus.begin(), cpus.end(), cpus.begin());
  return std::max<std::size_t>(
      1, static_cast<std::size_t>(std::ranges::upper_bound(cpus, *run.cpus) - cpus.begin()));
}

// Numbers the nodes of the steps' lists.
class StepNodes {
 public:
  StepNodes(const Run& run, std::vector<StepLoad>& loads) {
    constexpr std::size_t most_work = 2'000'000;
    if (run.nodes.value_or(2) < 2 || loads.size() < 2) return;
    std::size_t work = 0;
    for (const StepLoad& load : loads)
      if ((work += count_hosts(list_of(run, *load.step)).value_or(0)) > most_work) return;
    for (StepLoad& load : loads) {
      const auto [entry, is_new] = lists_.try_emplace(list_of(run, *load.step));
      if (is_new)
        for (const std::string& name : expand_hostlist(entry->first).value_or(std::vector<std::string>()))
          entry->second.push_back(numbers_.try_emplace(name, numbers_.size()).first->second);
      if (!entry->second.empty()) load.nodes = &entry->second;
    }
    if (loads.size() * numbers_.size() > most_work) numbers_.clear();
  }

  [[nodiscard]] std::size_t size() const { return numbers_.size(); }

 private:
  static std::string list_of(const Run& run, const StepRecord& step) {
    if (!run.node_list.empty()) return step.node_list;
    // Open MPI keeps the first node's ranks in the batch step, and starts a daemon on each of the others.
    const bool is_daemon =
        (step.program == "orted" || step.program == "prted") && step.nodes && step.nodes < run.nodes;
    return step.name == "batch" ? "first" : is_daemon ? "other" : "";
  }

  std::map<std::string, std::vector<std::size_t>> lists_;
  std::map<std::string, std::size_t> numbers_;
};

// The most that the figures add up to at any one time, on any one of the nodes; with none, on all together.
Figure highest_sum(const std::vector<StepLoad>& loads, Figure MemoryUse::*figure, std::size_t nodes) {
  struct Change {
    Timestamp at;
    Bytes bytes;
    const std::vector<std::size_t>* nodes;
  };
  std::vector<Change> changes;
  for (const StepLoad& load : loads) {
    const Bytes bytes = (load.memory.*figure).value_or(0);
    const auto* const on = nodes == 0 ? nullptr : load.nodes;
    changes.push_back({load.from, bytes, on});
    // A step that starts in the second in which another ends follows it.
    if (load.to) changes.push_back({std::max(*load.to, load.from + 0.5), -bytes, on});
  }
  std::ranges::sort(changes, {}, [](const Change& change) { return std::pair(change.at, change.bytes); });
  Figure highest;
  Bytes on_all = 0;
  std::vector<Bytes> on_each(std::max<std::size_t>(nodes, 1));
  for (const Change& change : changes) {
    if (change.nodes == nullptr) {
      on_all += change.bytes;
      raise_to(highest, on_all + std::ranges::max(on_each));
      continue;
    }
    for (const std::size_t node : *change.nodes) raise_to(highest, on_all + (on_each[node] += change.bytes));
  }
  return highest;
}

// With only the largest of the steps that have no times.
Figure sum_with_largest(std::vector<StepLoad> loads, std::size_t count, Figure MemoryUse::*figure) {
  const auto timed = std::partition(loads.begin(), loads.end(), is_untimed);
  if (static_cast<std::size_t>(timed - loads.begin()) > count) {
    std::sort(loads.begin(), timed,
              [&](const StepLoad& a, const StepLoad& b) { return a.memory.*figure > b.memory.*figure; });
    loads.erase(loads.begin() + static_cast<std::ptrdiff_t>(count), timed);
  }
  return highest_sum(loads, figure, 0);
}

}  // namespace

MemoryUse memory_of_steps(const Run& run) {
  MemoryUse memory;
  std::vector<StepLoad> loads;
  for (const StepRecord& step : run.steps) {
    const MemoryUse use = scheduler_use(step).memory;
    memory.upper_estimate |= use.upper_estimate;
    if (use.peak_bytes) loads.push_back({&step, use, step.started_at.value_or(0), step.ended_at});
  }
  const auto untimed = static_cast<std::size_t>(std::ranges::count_if(loads, is_untimed));
  const std::size_t at_once = untimed > 1 ? most_at_once(run, loads) : 1;
  const StepNodes nodes(run, loads);
  memory.peak_bytes = highest_sum(loads, &MemoryUse::peak_bytes, 0);
  memory.fullest_node_bytes = highest_sum(loads, &MemoryUse::fullest_node_bytes, nodes.size());
  if (at_once < untimed)
    for (const auto figure : {&MemoryUse::peak_bytes, &MemoryUse::fullest_node_bytes})
      lower_to(memory.*figure, sum_with_largest(loads, at_once, figure));
  memory.spike_may_be_missed = memory.peak_bytes.has_value();
  // Steps of unknown times count as if they had run at once.
  memory.upper_estimate |= std::ranges::count_if(loads, [](const StepLoad& load) {
                             return !load.to && load.step->name != "extern";
                           }) > 1;
  return memory;
}

}  // namespace crossjack
