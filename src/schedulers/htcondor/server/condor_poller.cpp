#include "schedulers/htcondor/server/condor_poller.h"

#include <algorithm>
#include "base/error.h"
#include "base/os/clock.h"
#include "base/text.h"

namespace crossjack {

std::vector<PollTask> CondorPoller::tasks(const PollOptions& options) {
  return {{"follow HTCondor",
           "htcondor",
           options.interval,
           {},
           false,
           [this, options](const std::stop_token& stop) { poll(options, stop); }}};
}

void CondorPoller::poll(const PollOptions& options, const std::stop_token& stop) {
  const Timestamp now = wall_time();
  std::vector<std::string> problems;
  for (Followed& schedd : schedds_) {
    try {
      schedd.poller.poll(now, options.history, stop);
      schedd.audits.run_if_due(now, options.interval, !schedd.audits.last(),
                               [&] { return schedd.poller.audit(now, stop); });
    } catch (const Error& error) {
      problems.push_back(fmt::format("{}: {}", schedd.poller.name(), error.what()));
    }
  }
  if (!problems.empty()) throw Error("{}", join(problems, ". "));
}

// A query that names a schedd goes to that one alone.
void CondorPoller::copy(JobQuery query) {
  // Several ids are those of running jobs. A bare number among them is another scheduler's job.
  if (query.ids.size() > 1) {
    std::erase_if(query.ids, all_digits);
    if (query.ids.empty()) return;
  }
  if (query.ids.size() > 1) query.period = Span{wall_time() - long_overlap, wall_time()};
  const auto is_named = [&](Followed& schedd) {
    return std::ranges::count(query.clusters, schedd.poller.name()) > 0;
  };
  const bool names_one = std::ranges::any_of(schedds_, is_named);
  std::optional<std::string> problem;
  for (Followed& schedd : schedds_) {
    try {
      if (!names_one || is_named(schedd)) schedd.poller.copy(query);
    } catch (const Error& error) {
      problem = error.what();
    }
  }
  if (problem) throw Error("{}", *problem);
}

AuditCount CondorPoller::import(JobQuery query, const OnRun& on_run) {
  for (const Followed& schedd : schedds_) condor::Schedd(schedd.name).each_run(query, on_run);
  return {};
}

bool CondorPoller::claims(const std::string& cluster) {
  return std::ranges::any_of(schedds_, [&](Followed& schedd) { return schedd.poller.name() == cluster; });
}

Span CondorPoller::followed(Timestamp now) {
  Span all{0, now};
  for (Followed& schedd : schedds_) all = all.within(schedd.poller.followed(now));
  return all;
}

std::optional<std::string> CondorPoller::gap_in(Span period) {
  for (Followed& schedd : schedds_)
    if (auto gap = schedd.poller.gap_in(period)) return gap;
  return std::nullopt;
}

std::vector<AuditResult> CondorPoller::audits() {
  std::vector<AuditResult> results;
  for (const Followed& schedd : schedds_)
    if (auto result = schedd.audits.last()) results.push_back(std::move(*result));
  return results;
}

}  // namespace crossjack
