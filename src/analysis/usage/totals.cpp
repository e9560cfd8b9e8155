#include "analysis/usage/totals.h"

#include <algorithm>

#include "analysis/findings/judge.h"
#include "analysis/report/combine.h"
#include "analysis/report/resized_report.h"

namespace crossjack {
namespace {

Figure hours(const Report& job) { return ratio(job.elapsed_seconds, hour); }
// A job's runs can be of different sizes.
Figure over_runs(const Report& job, Figure (*held)(const Report&)) {
  if (job.runs.empty()) return product(held(job), hours(job));
  Figure sum;
  for (const Report& run : job.runs) add_to(sum, product(held(run), hours(run)));
  return sum;
}
Figure rest_of(Figure share) { return share ? Figure(1 - *share) : std::nullopt; }

class WeightedMean {
 public:
  void add(Figure value, Figure weight, const Report& job) {
    add_to(all_weights_, weight);
    weight = product(weight, job.coverage.value_or(1));
    add_to(sum_, product(value, weight));
    if (value) add_to(weights_, weight);
  }
  [[nodiscard]] Figure mean() const { return ratio(sum_, weights_); }
  [[nodiscard]] Figure all_weights() const { return all_weights_; }

 private:
  Figure sum_;
  Figure weights_;
  Figure all_weights_;
};

void add_waste(std::vector<Waste>& all, const std::vector<const Report*>& family,
               const findings::Limits& limits) {
  std::map<std::string, std::pair<Waste, double>> by_rule;
  const auto count = [&](const Report& job, const Finding& finding, double jobs) {
    auto& [waste, costliest] = by_rule[finding.rule];
    if (const double weight = findings::weight_of(finding.cost, limits); weight >= costliest) {
      waste = {job.user, job.name, finding.rule, finding.headline, job.id, waste.jobs, waste.cost};
      costliest = weight;
    }
    waste.jobs += jobs;
    findings::add_to(waste.cost, finding.cost);
  };
  for (const Report* job : family)
    for (const Finding* finding : all_findings(*job)) count(*job, *finding, 1);
  if (const auto swarm = findings::find_short_jobs(family, limits))
    count(*family.back(), *swarm, static_cast<double>(family.size()));
  for (auto& [rule, entry] : by_rule) all.push_back(std::move(entry.first));
}

}  // namespace

Figure core_hours(const Report& job) {
  return over_runs(job, [](const Report& run) { return run.cpu.allocated; });
}
Figure gb_hours(const Report& job) {
  return over_runs(job, [](const Report& run) { return ratio(run.memory.allocated_bytes, gibibyte); });
}
Figure gpu_hours(const Report& job) {
  return over_runs(job, [](const Report& run) { return run.gpu.allocated; });
}
Figure idle_core_hours(const Report& job) {
  return product(ratio(job.cpu.allocated_seconds, hour), rest_of(job.cpu.efficiency));
}
Figure unused_gb_hours(const Report& job) {
  return product(product(gb_hours(job), job.coverage.value_or(1)), rest_of(job.memory.efficiency));
}

// The limit is for each run, so the runs' sum is not measured against it.
Figure time_efficiency(const Report& job) {
  return efficiency(time_since_last_start(job), job.time_limit_seconds);
}

Totals totals_of(const std::vector<Report>& jobs, const findings::Limits& limits) {
  Totals totals;
  WeightedMean cpu;
  WeightedMean memory;
  WeightedMean gpu;
  std::map<std::pair<std::string_view, std::string_view>, std::vector<const Report*>> families;
  for (const Report& job : jobs) {
    ++totals.states[name_of(job.state)];
    cpu.add(job.cpu.efficiency, core_hours(job), job);
    memory.add(job.memory.efficiency, gb_hours(job), job);
    gpu.add(job.gpu.utilization, gpu_hours(job), job);
    add_energy(totals.energy, job.energy);
    totals.charge += job.charge;
    add_to(totals.idle_core_hours, idle_core_hours(job));
    add_to(totals.lost_core_hours,
           product((job.runs.empty() ? job : job.runs.front()).cpu.allocated, ratio(job.lost_seconds, hour)));
    if (job.start_time && !job.elapsed_seconds && !job.scheduler->numbers_attempts) {
      ++totals.untimed;
      totals.scheduler_of_untimed = job.scheduler;
    } else if (job.start_time && (!job.cpu.seconds || (was_resized(job) && !job.cpu.efficiency)) &&
               (job.cpu.allocated || !job.scheduler->has_slots)) {
      ++totals.unmeasured;
    }
    families[{job.user, job.name}].push_back(&job);
  }
  totals.core_hours = cpu.all_weights();
  totals.cpu_efficiency = cpu.mean();
  totals.gb_hours = memory.all_weights();
  totals.memory_efficiency = memory.mean();
  totals.gpu_hours = gpu.all_weights();
  totals.gpu_utilization = gpu.mean();
  for (const auto& [key, family] : families) add_waste(totals.waste, family, limits);
  std::ranges::stable_sort(totals.waste, std::greater{}, [&](const Waste& waste) {
    return std::pair(findings::weight_of(waste.cost, limits), waste.cost.reserved_core_hours);
  });
  return totals;
}

std::vector<JobGroup> groups_of(std::vector<Report> jobs, std::string Report::*key,
                                const findings::Limits& limits) {
  std::map<std::string, std::vector<Report>> by_name;
  for (Report& job : jobs) by_name[std::string(job.*key)].push_back(std::move(job));
  std::vector<JobGroup> groups;
  groups.reserve(by_name.size());
  for (const auto& [name, members] : by_name)
    groups.push_back({name, static_cast<double>(members.size()), totals_of(members, limits)});
  std::ranges::stable_sort(groups, std::greater{},
                           [](const JobGroup& group) { return group.totals.energy.watt_hours; });
  return groups;
}

}  // namespace crossjack
