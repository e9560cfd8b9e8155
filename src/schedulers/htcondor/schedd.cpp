#include "schedulers/htcondor/schedd.h"

#include <algorithm>

#include "base/os/clock.h"
#include "base/os/files.h"
#include "base/os/host.h"
#include "base/os/subprocess.h"
#include "model/job_id.h"
#include "schedulers/htcondor/dialect/dialect.h"
#include "schedulers/htcondor/job_ad.h"
#include "schedulers/htcondor/job_search.h"

namespace crossjack::condor {
namespace {

const char* queue_constraint(const JobQuery& query) {
  return query.only_ended ? "member(JobStatus, {3, 4})" : "true";
}

// The schedd's constraint also lets through jobs that have the account's name in a lesser attribute.
bool is_of_account(const JobQuery& query, const std::vector<Run>& job) {
  return query.accounts.empty() || std::ranges::count(query.accounts, job.back().account) > 0;
}

}  // namespace

void Schedd::each_run(const JobQuery& query, const OnRun& on_run) {
  JobSearch search(tools_, query, [&](std::vector<Run> job) {
    const Span life = lifetime_of(job.back());
    if (const auto period = query.period) {
      const bool is_before = has_left(job.back()) && life.to < std::floor(period->from);
      if (is_before || (query.only_ended ? life.to : life.from) > std::ceil(period->to)) return;
    }
    if (is_of_account(query, job))
      for (Run& run : job) on_run(std::move(run));
  });
  search.read_queue(queue_constraint(query));
  Figure from = query.period ? query.period->from : 0;
  if (query.period || query.ids.empty()) {
    search.read_history(bookmark_before(*from, tools_, query));
  } else {
    from = search.read_history_of_ids();
  }
  search.finish();
  for (const Gap& gap : search.gaps()) query.on_gap(gap.text(name()));
  if (const auto gap = from && !search.history_is_off() ? gap_since(*from, query) : std::nullopt)
    query.on_gap(gap->text(name()));
}

std::vector<Run> Schedd::runs(const JobQuery& query) {
  std::vector<Run> found;
  each_run(query, [&](Run&& run) { found.push_back(std::move(run)); });
  return found;
}

Schedd::Reading Schedd::each_run_after(std::optional<Bookmark> bookmark, const JobQuery& query,
                                       const OnRun& on_run) {
  JobSearch search(tools_, query, [&](std::vector<Run> job) {
    for (Run& run : job) on_run(std::move(run));
  });
  search.read_queue(queue_constraint(query));
  if (!bookmark && query.period) {
    search.read_history_since(query.period->from);
  } else {
    search.read_history(bookmark);
  }
  search.finish();
  return {search.newest(), search.gaps()};
}

std::optional<Gap> Schedd::gap_since(Timestamp from, const JobQuery& query, bool has_lost_ads) {
  return condor::gap_since(from, tools_, query, has_lost_ads);
}

bool Schedd::has_in_history(Bookmark bookmark, const JobQuery& query) {
  bool is_there = false;
  tools_.each_ad(
      "condor_history", {"-limit", "1", "-constraint", bookmark.constraint()}, "ClusterId,ProcId", query,
      [&](const ClassAd& ad) { is_there |= bookmark_of(ad) == bookmark; }, [](std::string_view /*why*/) {});
  return is_there;
}

bool Schedd::owns(const Run& run) {
  return run.scheduler == &dialect &&
         (run.cluster == name() || (tools_.lacks_domain() && run.cluster.starts_with(name() + ".")));
}

std::vector<Run> Schedd::running(const JobQuery& query) {
  std::vector<Run> found;
  JobSearch search(tools_, query, [&](std::vector<Run> job) {
    if (job.back().started_at && !job.back().ended_at && is_of_account(query, job))
      found.push_back(std::move(job.back()));
  });
  search.read_queue("member(JobStatus, {2, 6, 7})");
  search.finish(/*with_epochs=*/false);
  return found;
}

// Where an owner has edited JobCurrentStartDate, the run's start was taken from one of the others.
void Schedd::remove(const Run& run, const std::string& reason) {
  auto remover = tools_.command("condor_rm");
  const std::string id = checked_job_id(run.id);
  const std::string constraint = fmt::format(
      "ClusterId =?= {0} && ProcId =?= {1} && Owner =?= {2} && JobStatus =?= 2 && (JobCurrentStartDate =?= {3:.0f} || ShadowBday =?= {3:.0f} || EnteredCurrentStatus =?= {3:.0f})",
      group_of(id), id.substr(id.find('.') + 1), quoted_name(run.user), run.started_at.value_or(0));
  remover.insert(remover.end(), {"-reason", reason, "-constraint", constraint});
  output_of({remover});
}

std::optional<Run> enclosing_job() {
  const auto path = environment("_CONDOR_JOB_AD");
  if (!path) return std::nullopt;
  std::optional<Run> job;
  AdReader reader(
      *path,
      [&](const ClassAd& ad, std::size_t /*line*/) { job = records_in(ad, std::floor(wall_time())).back(); },
      [](std::size_t /*line*/, std::string_view /*why*/) {});
  try {
    reader.feed(read_file(*path, AdReader::largest_ad));
    reader.finish();
    if (!job) throw Error("it holds no ad");
  } catch (const Error& error) {
    throw Error("cannot tell which job this is from _CONDOR_JOB_AD: {}; give the job's id", error.what());
  }
  // These would be an earlier run's.
  job->cpu_seconds = job->cpu_user_seconds = job->cpu_system_seconds = job->memory_peak_bytes = std::nullopt;
  return job;
}

}  // namespace crossjack::condor
