#include "analysis/report/node_metering.h"

#include <algorithm>
#include <functional>

namespace crossjack {
namespace {

Figure cpus_given_on(const Report& run, std::size_t node, const RunCoverage& coverage) {
  if (run.is_command() || run.scheduler->has_slots) return std::nullopt;
  return node < run.nodes.size() && run.nodes[node].name == coverage.nodes[node].name
             ? run.nodes[node].cpu.allocated
             : ratio(run.cpu.allocated, static_cast<double>(coverage.nodes.size()));
}

// What to add to the agent's figure, where it had to guess the job's CPUs.
double idle_correction(const IdleGuess& guess, Figure given, const Report& run) {
  // Slurm may count cores where the kernel counts threads. The report knows only its smallest node's size.
  const Figure configured = run.nodes.size() == 1 ? run.node_size.cpus : std::nullopt;
  const Figure share = efficiency(given, std::min(guess.node_cpus, configured.value_or(guess.node_cpus)));
  return share ? *share * guess.node_joules - guess.charged_joules : 0;
}

// Whether the agent took all of the node's CPUs for those of a job that was given only some. It then divided
// the idle power equally among the node's jobs, and how many those were is not on record. An agent that
// notes the node's CPUs does not do that. A job that is given cores has up to two threads for each.
bool was_charged_for_the_node(const NodeUsage& usage, Figure given, Figure cpus_of_node) {
  const Figure held = usage.tally.peak("cpus");
  if (!held || !given || usage.idle_guess.node_cpus > 0) return false;
  return *held > 2 * *given ? *held >= cpus_of_node.value_or(0) : *held > *given && held == cpus_of_node;
}

}  // namespace

void add_meter_names(std::vector<std::string>& names, const std::vector<std::string>& more) {
  constexpr std::size_t most_names = 8;
  for (const std::string& name : more)
    if (names.size() < most_names && std::ranges::count(names, name) == 0) names.push_back(name);
}

bool is_gpu_meter(const std::string& name) { return name == "nvml" || name == "dcgm" || name == "amdgpu"; }

Metering metering_of(const Report& run, const RunCoverage& coverage) {
  constexpr Seconds edges = 2;  // Between a cgroup's life and the scheduler's whole seconds.
  Metering metering;
  for (std::size_t i = 0; i < coverage.nodes.size(); ++i) {
    const NodeCoverage& node = coverage.nodes[i];
    const Figure given = cpus_given_on(run, i, coverage);
    Seconds metered = 0;
    for (const NodeUsage* usage : node.usages) {
      raise_to(metering.rated_cpu_watts, usage->tally.value("node_rated_watts_per_cpu"));
      std::vector<std::string> meters = usage->meters;
      if (was_charged_for_the_node(*usage, given, run.node_size.cpus)) {
        std::erase_if(meters, std::not_fn(is_gpu_meter));
      } else {
        const Stat stat = usage->tally.stats["metered_joules"].value_or(Stat{});
        metering.joules += std::max(0.0, stat.value + idle_correction(usage->idle_guess, given, run));
        metered += stat.seconds;
        metering.includes_gpus |= usage->meter_includes_gpus;
      }
      add_meter_names(metering.meters, meters);
    }
    const double share = metered > 0 && metered + edges >= node.due.length()
                             ? 1
                             : ratio(metered, node.due.length()).value_or(0);
    metering.share += share / static_cast<double>(coverage.nodes.size());
  }
  return metering;
}

}  // namespace crossjack
