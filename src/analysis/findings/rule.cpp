#include "analysis/findings/rule.h"

#include <algorithm>
#include <array>

namespace crossjack::findings {
namespace {

enum Topic : unsigned {
  none = 0,
  idling = 1,
  ends = 2,
  cpus = 4,
  nodes = 8,
  memory = 16,
  time = 32,
  gpus = 64,
  gpu_use = 128,
  any = 255
};

struct Entry {
  std::string_view name;
  Rule* find;
  unsigned about;
  unsigned explains;  // Later rules about these would only find its echo.
  bool shrinks = false;
};

// Causes come before their effects.
constexpr auto rules = std::to_array<Entry>({
    // clang-format off
    {"growing-memory",          grew_out_of_memory,      memory,  any},
    {"out-of-memory",           out_of_memory,           memory,  any},
    {"timeout",                 timeout,                 none,    idling | time},
    {"memory-pressure",         memory_pressure,         memory,  any},
    {"too-little-memory",       too_little_memory,       memory,  memory},
    {"gpu-starved-by-io",       gpu_starved_by_io,       gpu_use, idling | ends | cpus | nodes | gpu_use},
    {"io-wait",                 io_wait,                 cpus,    idling | ends | cpus | nodes},
    {"idle-allocation",         idle_allocation,         idling,  ends | cpus | nodes | gpus | gpu_use},
    {"unused-nodes",            unused_nodes,            nodes,   cpus | nodes | gpus, true},
    {"unused-gpu",              unused_gpu,              gpus,    gpus | gpu_use},
    {"some-unused-gpus",        some_unused_gpus,        gpus,    gpus},
    {"gpu-idle-stretches",      gpu_idle_stretches,      gpu_use, gpu_use},
    {"gpu-starved-by-cpu",      gpu_starved_by_cpu,      gpu_use, cpus | gpu_use},
    {"smaller-gpu",             smaller_gpu,             gpu_use, gpu_use},
    {"low-gpu-utilization",     low_gpu_utilization,     gpu_use, gpu_use},
    {"node-imbalance",          node_imbalance,          nodes,   ends | cpus | nodes},
    {"idle-start",              idle_start,              ends,    none},
    {"idle-tail",               idle_tail,               ends,    none},
    {"too-many-threads",        too_many_threads,        cpus,    cpus},
    {"too-many-cpus-per-gpu",   too_many_cpus_per_gpu,   cpus,    cpus, true},
    {"serial-code",             serial_code,             cpus,    cpus, true},
    {"few-threads",             few_threads,             cpus,    cpus, true},
    {"idle-cpus",               idle_cpus,               cpus,    cpus, true},
    {"fragmentation",           fragmentation,           nodes,   nodes, true},
    {"growing-memory",          growing_memory,          memory,  none},
    {"too-much-memory-per-gpu", too_much_memory_per_gpu, memory,  memory, true},
    {"too-much-memory",         too_much_memory,         memory,  none, true},
    {"too-much-time",           too_much_time,           time,    none, true},
    // clang-format on
});

}  // namespace

bool Case::can_judge() const {
  constexpr Seconds shortest_command = 1;
  const bool failed_early = !job.scheduler.empty() && job.state == "FAILED" &&
                            seconds() < std::min(5 * minute, 0.05 * job.time_limit_seconds.value_or(day));
  return !failed_early &&
         job.elapsed_seconds >= (job.scheduler.empty() ? shortest_command : limits.shortest_run) &&
         job.coverage.value_or(1) >= limits.least_coverage && job.state != "SUSPENDED";
}

bool Case::can_judge_cpus() const {
  const auto from = job.sources.find("cpu");
  if (!can_judge() || !job.cpu.mean_busy || from == job.sources.end()) return false;
  // sacct loses the CPU time of processes that were killed.
  if (from->second == source::scheduler || from->second == source::job)
    return job.state == "COMPLETED" || job.state == "FAILED";
  return std::ranges::all_of(job.nodes, [](const NodeReport& node) { return node.cpu.seconds.has_value(); });
}

std::vector<Finding> find_all(const Report& job, const Limits& limits) {
  Case given{job, limits};
  std::vector<Finding> found;
  unsigned explained = none;
  for (const Entry& rule : rules) {
    auto finding = (rule.about & explained) == 0 ? rule.find(given) : std::nullopt;
    if (!finding) continue;
    explained |= rule.explains;
    for (const auto figure :
         {&Request::nodes, &Request::tasks, &Request::cpus_per_task, &Request::memory_bytes})
      if (finding->request.*figure) given.changed.*figure = finding->request.*figure;
    finding->rule = rule.name;
    finding->message = finding->evidence + " " + finding->message;
    found.push_back(std::move(*finding));
  }
  return found;
}

bool shrinks_request(std::string_view rule) {
  return std::ranges::any_of(rules, [&](const Entry& entry) { return entry.name == rule && entry.shrinks; });
}

bool needs_more(const Finding& finding) {
  return finding.failure || finding.rule == "memory-pressure" || finding.rule == "too-little-memory";
}

std::vector<std::string> rule_names() {
  std::vector<std::string> names{"short-jobs", "evictions"};
  for (const Entry& rule : rules) names.emplace_back(rule.name);
  return names;
}

double weight_of(const Cost& cost, const Limits& limits) {
  return cost.core_hours.value_or(0) + cost.gb_hours.value_or(0) * gibibyte / limits.memory_per_core +
         cost.gpu_hours.value_or(0) * limits.cores_per_gpu;
}

bool matters_more(const Finding& left, const Finding& right, const Limits& limits) {
  const auto rank = [&](const Finding& finding) {
    const Cost& cost = finding.cost;
    return std::tuple(finding.failure, weight_of(cost, limits), !cost.reserved_core_hours,
                      cost.reserved_core_hours);
  };
  return rank(left) > rank(right);
}

void add_to(Cost& sum, const Cost& term) {
  for (const auto figure : {&Cost::core_hours, &Cost::gb_hours, &Cost::reserved_core_hours, &Cost::gpu_hours})
    add_to(sum.*figure, term.*figure);
  sum.estimate |= term.estimate;
}

}  // namespace crossjack::findings
