#include "analysis/alerts/measures.h"

#include <fmt/core.h>

#include <numeric>

#include "analysis/sizing/fix_lines.h"
#include "analysis/sizing/sizing.h"

namespace crossjack::alerts {
namespace {

Bytes enough_on_a_node(const JobList& jobs, const findings::Limits& limits) {
  const Bytes most = highest_of(jobs, &JobFacts::fullest_node_bytes);
  return std::isnan(most) ? unmeasured : findings::round_up_memory(most * limits.memory_headroom);
}

std::string memory_line(Bytes on_a_node, const JobFacts& job) {
  return fmt::format("#SBATCH --mem={}{}", findings::memory_value(on_a_node),
                     job.nodes > 1 ? fmt::format("   # as long as it has {} nodes", plain(job.nodes)) : "");
}

}  // namespace

Middles middles_of(const JobList& jobs, double (*measure)(const JobFacts&)) {
  std::vector<double> values;
  for (const JobFacts* job : jobs)
    if (const double value = measure(*job); !std::isnan(value)) values.push_back(value);
  if (values.empty()) return {};
  const auto mean =
      static_cast<double>(std::accumulate(values.begin(), values.end(), 0.0L)) / count(values.size());
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::nth_element(values.begin(), middle, values.end());
  return {mean, values.size() % 2 == 1 ? *middle : (*std::max_element(values.begin(), middle) + *middle) / 2};
}

void rank_by(std::vector<Offence>& offences, double Offence::*figure) {
  std::ranges::stable_sort(offences, std::greater(), figure);
}

bool is_among_top(std::size_t place, const Entry& entry) {
  return !entry.is_on("num_top_users") || count(place) < entry.number("num_top_users");
}

std::vector<Offence> listed_above(std::vector<Offence> offences, const Entry& entry, std::string_view key) {
  rank_by(offences, &Offence::wasted);
  for (Offence& offence : offences)
    offence.listed = offence.due = !entry.has(key) || offence.wasted > entry.number(key);
  return offences;
}

Field first_ids(JobList jobs, const Entry& entry, bool as_text) {
  const auto shown = std::min(jobs.size(), static_cast<std::size_t>(entry.number("max_num_jobid_admin")));
  std::ranges::partial_sort(jobs, jobs.begin() + static_cast<std::ptrdiff_t>(shown),
                            [&](const JobFacts* a, const JobFacts* b) {
                              return as_text ? a->id.view() < b->id.view() : was_submitted_earlier(a, b);
                            });
  JobIds ids{.more = shown < jobs.size()};
  for (std::size_t i = 0; i < shown; ++i) ids.first.emplace_back(jobs[i]->id.view());
  return {"jobids", "JobIDs", ids};
}

double figure_in(const Offence& offence, std::string_view key) {
  const auto field = std::ranges::find(offence.summary, key, &Field::key);
  return field == offence.summary.end() ? unmeasured : std::get<double>(field->value);
}

std::string plain(double number) { return fmt::format("{:.12g}", number); }

void add_settings(Placeholders& placeholders, const Entry& entry,
                  std::initializer_list<std::pair<const char*, const char*>> keys) {
  for (const auto& [name, key] : keys)
    if (entry.has(key)) placeholders[name] = plain(entry.number(key));
}

bool has_any(const JobList& jobs, JobState state) {
  return std::ranges::count(jobs, state, &JobFacts::state) > 0;
}

std::vector<std::string> less_memory_fix(const JobList& jobs, const findings::Limits& limits) {
  const JobFacts& worst = *jobs.front();
  const Bytes enough = enough_on_a_node(jobs, limits);
  if (has_any(jobs, JobState::out_of_memory) || !(enough < worst.allocated_bytes / worst.nodes)) return {};
  return {memory_line(enough, worst)};
}

std::string gathered_memory_fix(const JobList& jobs, const findings::Limits& limits, double nodes,
                                double node_gb) {
  const Bytes in_all = highest_of(jobs, &JobFacts::used_bytes) * limits.memory_headroom;
  const Bytes on_each = std::fmin(findings::round_up_memory(in_all / nodes), node_gb * gibibyte);
  return fmt::format("#SBATCH --mem={}", findings::memory_value(on_each));
}

std::vector<std::string> cpus_fix(const JobList& jobs, const findings::Limits& limits) {
  constexpr double about_one = 1.2;
  const JobFacts& worst = *jobs.front();
  const double busy = highest_of(jobs, [](const JobFacts& job) { return job.cpu_seconds / job.elapsed; });
  // Each node keeps a task, since the job may need all their memory.
  const double enough =
      std::max<double>(worst.nodes, busy < about_one ? 1 : std::round(busy / limits.aimed_cpu_efficiency));
  if (enough >= worst.cores) return {};
  std::vector<std::string> fix{fmt::format("#SBATCH --ntasks={}", plain(enough)),
                               "#SBATCH --cpus-per-task=1"};
  if (worst.nodes == 1 && enough > 1)
    fix = {fmt::format("#SBATCH --cpus-per-task={0}   # or --ntasks={0}, if it uses MPI", plain(enough))};
  if (const Bytes memory = enough_on_a_node(jobs, limits); memory > 0)
    fix.push_back(memory_line(memory, worst));
  return fix;
}

}  // namespace crossjack::alerts
