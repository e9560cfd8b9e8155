#include "programs/server/facts_page.h"

#include "analysis/usage/job_row.h"
#include "model/wire/facts_codec.h"

namespace crossjack {
namespace {

// The figures of a run that has not ended grow by the second, so they are not stored.
std::map<RunKey, std::string> facts_of_open_runs(RecordStore& records, JobRowKeeper& keeper,
                                                 Timestamp submitted_by, Timestamp now) {
  std::map<RunKey, std::string> open;
  const auto add = [&](const RunFacts& run) {
    if (!run.ended_at) open[run.key] = wire::encode_facts(run.origin, run.node_list, run.figures);
  };
  // Waiting runs are read first, so that one which starts meanwhile is not missed.
  for (const Run& run : records.waiting_runs())
    if (run.submitted_at <= submitted_by) add(facts_on_record(run, nullptr));
  for (const Run& run : records.running_runs()) {
    if (run.submitted_at > submitted_by) continue;
    StaleJob job{.cluster = run.cluster, .raw_id = run.raw_id};
    keeper.work_out(job, now);
    for (const JobRow& row : job.rows)
      for (const RunFacts& facts : row.runs)
        if (facts.key == key_of(run)) add(facts);
  }
  return open;
}

}  // namespace

std::string facts_page(StoredJobs& jobs, JobRowKeeper& keeper, Span period, bool is_first, std::size_t limit,
                       Timestamp now) {
  std::string page;
  const auto append = [&](std::string_view facts) { wire::append_facts(page, facts); };
  if (const auto warning = is_first ? jobs.poller.complete_period({}, period, now) : std::nullopt)
    wire::append_warning(page, *warning);
  keeper.update_for_alerts(now);
  // Recent ends come on the last page, with the open runs. A run whose end is recorded between two pages is
  // then still listed once.
  const Timestamp recent = std::max(period.from, std::floor(now - JobRowKeeper::settling_time));
  if (const auto next = jobs.store.job_rows.each_facts({period.from, recent}, period.to, limit, append)) {
    wire::append_next_end(page, *next);
    return page;
  }
  auto open = facts_of_open_runs(jobs.store.runs, keeper, period.to, now);
  keeper.update_for_alerts(now);  // For the runs that have ended meanwhile.
  for (const auto& [key, facts] : jobs.store.job_rows.facts_since(recent, period.to)) {
    append(facts);
    open.erase(key);
  }
  for (const auto& [key, facts] : open) append(facts);
  if (const auto damage = jobs.store.integrity.damage())
    wire::append_warning(page, fmt::format("jobs may be missing: {}", *damage));
  return page;
}

}  // namespace crossjack
