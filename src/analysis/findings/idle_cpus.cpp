#include <fmt/core.h>

#include <algorithm>

#include "analysis/findings/signs.h"
#include "analysis/sizing/sizing.h"
#include "base/text.h"

namespace crossjack::findings {
namespace {

std::optional<Finding> find_idle_cpus(const Case& given) {
  const Report& job = given.job;
  const Figure cpus = cpus_asked_for(job);
  if (!given.can_judge_cpus() || !cpus) return std::nullopt;
  const Work work = work_of(given);
  // An idle job, such as one that hung until its time limit, shows nothing of the CPUs that it needs.
  if (work.demand / *cpus >= given.limits[limit::low_cpu_efficiency] || idle_allocation.find(given))
    return std::nullopt;

  const Figure at_once = cpus_at_once(given);
  const auto request = fewer_cpus(given, cpus_needed(given));
  if (!request) return std::nullopt;
  const double advised = request->cpus().value_or(1);
  const std::string hint = hint_for_fewer_cpus(job) + hint_for_ranks(job, *request);
  return Finding{
      .headline = fmt::format("Its {:.0f} CPUs were idle {} of the time.", *cpus,
                              format_percent(1 - work.busy / *cpus)),
      .evidence = fmt::format("On average {:.1f} of its {:.0f} CPUs were busy.", work.busy, *cpus),
      .message = (at_once > advised
                      ? fmt::format("At times it used {:.0f}, so with {:.0f} those parts will take longer.",
                                    at_once.value_or(0), advised)
                      : fmt::format("{} would do.", count_of(advised, "CPU"))) +
                 hint,
      .request = *request,
      .cost = {.core_hours = (*cpus - work.busy) * work.seconds / hour}};
}

}  // namespace

constinit const Rule idle_cpus{
    .name = "idle-cpus",
    .help =
        "Under 60% of the job's CPUs were busy (`advice.low_cpu_efficiency`), and no other finding explains why.",
    .kind = Rule::excess,
    .about = Topic::cpus,
    .explains = Topic::cpus,
    .lapses_in_swarm = true,
    .find = find_idle_cpus};

}  // namespace crossjack::findings
