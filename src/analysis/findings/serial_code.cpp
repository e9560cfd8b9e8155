#include <fmt/core.h>

#include "analysis/findings/signs.h"
#include "analysis/sizing/sizing.h"

namespace crossjack::findings {
namespace {

std::optional<Finding> find_serial_code(const Case& given) {
  const Report& job = given.job;
  const Figure cpus = cpus_asked_for(job);
  if (!given.can_judge_cpus() || !cpus || *cpus < 2) return std::nullopt;
  const Work work = work_of(given);
  const auto request = is_serial(given) ? fewer_cpus(given, 1) : std::nullopt;
  if (!request || request->cpus() > 1.0) return std::nullopt;
  return Finding{
      .headline = fmt::format("Only one of its {:.0f} CPUs did the work.", *cpus),
      .evidence =
          job.cpu.peak_busy
              ? "The program used one CPU at a time."
              : fmt::format("On average {:.1f} CPUs were busy, which suggests one at a time.", work.busy),
      .message =
          fmt::format("It would be as fast with one. To use more, it needs threads or {} of its own.{}",
                      job.terms().processes, hint_for_fewer_cpus(job)),
      .request = *request,
      .cost = {.core_hours = (*cpus - 1) * work.seconds / hour}};
}

}  // namespace

constinit const Rule serial_code{.name = "serial-code",
                                 .help = "The job had several CPUs, and used one at a time.",
                                 .kind = Rule::excess,
                                 .about = Topic::cpus,
                                 .explains = Topic::cpus,
                                 .find = find_serial_code};

}  // namespace crossjack::findings
