#include "analysis/alerts/measures.h"

#include <fmt/core.h>

#include <numeric>

#include "analysis/sizing/sizing.h"

namespace crossjack::alerts {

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

void ask_for_less_memory(Advice& advice, const JobsAlike& alike) {
  const auto request = findings::less_memory(alike.sizing());
  if (!request || alike.has(JobState::out_of_memory)) return;
  advice.request = *request;
  if (const double nodes = alike.worst().nodes; nodes > 1)
    advice.remark = fmt::format("That is for each node, as long as the job has {}.", plain(nodes));
}

void ask_for_fewer_cpus(Advice& advice, const JobsAlike& alike) {
  const findings::Case given = alike.sizing();
  advice.request = findings::fewer_cpus(given, findings::cpus_needed(given)).value_or(Request{});
  advice.remark = alike.assumes_tasks && advice.request.tasks
                      ? "This takes each of its tasks to use one CPU."
                      : findings::hint_for_ranks(given.job, advice.request);
}

void ask_for_fewer_nodes(Advice& advice, const JobsAlike& alike, double nodes, double node_gb) {
  const Figure room = node_gb > 0 ? Figure(node_gb * gibibyte) : std::nullopt;
  Request request = findings::fewer_nodes(alike.sizing(), nodes, room);
  if (request.nodes >= alike.worst().nodes) return;
  request.tasks.reset();  // A job's row does not tell a count of tasks from a guess.
  advice.request = request;
  advice.remark = findings::hint_for_fewer_nodes(alike.largest, request);
}

}  // namespace crossjack::alerts
