#include "analysis/alerts/unknowns.h"

#include <fmt/core.h>

#include <set>

#include "base/text.h"
#include "model/job_id.h"

namespace crossjack::alerts {
namespace {

enum class Lack { runaway, closed, time, cpus, gpus, end };

// "job 7", or "jobs 7, 8 and 3 more".
class NamedJobs {
 public:
  void add(const JobFacts& job) {
    constexpr std::size_t most = 10;
    // A job that was requeued or resized has several records.
    if (!seen_.emplace(job.origin->cluster, job.id.view()).second) return;
    scheduler_ = job.origin->scheduler;
    if (++jobs_ <= most) ids_.emplace_back(job.id.view());
  }

  [[nodiscard]] std::string text() const {
    return fmt::format(
        "job{} {}{}", jobs_ == 1 ? "" : "s", join(ids_, ", "),
        jobs_ > ids_.size() ? fmt::format(" and {} more", format_count(jobs_ - ids_.size())) : "");
  }

  [[nodiscard]] const Dialect& scheduler() const { return *scheduler_; }

 private:
  const Dialect* scheduler_ = &no_scheduler;
  std::vector<std::string> ids_;
  std::set<std::pair<std::string, std::string>> seen_;
  std::size_t jobs_ = 0;
};

// sacctmgr sets a runaway's end to its start.
bool was_closed(const JobFacts& job) {
  return std::isnan(job.elapsed) && job.ended_at > 0 && job.origin->scheduler->can_lose_ends &&
         (job.state == JobState::none || job.ended_at <= std::max(job.started_at, job.submitted_at));
}

std::optional<Lack> lack_of(const JobFacts& job) {
  if (was_closed(job) && job.started_at > 0) return Lack::closed;
  if (std::isnan(job.elapsed))
    return job.ended_at == 0 && job.started_at > 0 && job.origin->scheduler->can_lose_ends ? Lack::runaway
                                                                                           : Lack::time;
  if (job.elapsed == 0) return std::nullopt;
  if (std::isnan(job.cores)) return Lack::cpus;
  if (std::isnan(job.gpus)) return Lack::gpus;
  return std::nullopt;
}

std::string describe_lack(Lack lack, const NamedJobs& jobs) {
  const std::string_view title = jobs.scheduler().title;
  const Terms& terms = jobs.scheduler().terms;
  switch (lack) {
    case Lack::runaway:
      return fmt::format(
          "{}'s accounting has {} as running far past the time limit, so those hours are not counted. `{}` lists such jobs, and ends them.",
          title, jobs.text(), terms.runaway_command);
    case Lack::closed:
      return fmt::format(
          "{0}'s accounting has lost the end of {1}, so those hours are not counted. That is so for a runaway that an admin has closed, and {0} cannot bring the end back.",
          title, jobs.text());
    case Lack::time:
      return fmt::format(
          "It is not known when or for how long {} ran, so those hours are not counted. The record needs its start and its running time.",
          jobs.text());
    case Lack::cpus:
      return fmt::format(
          "The CPUs of {} are not known, so those core-hours are not counted. The record needs {}.",
          jobs.text(), terms.cpus_in_record);
    case Lack::gpus:
      return fmt::format(
          "The records of {} do not tell of GPUs, so their GPUs are not counted. A record needs {}.",
          jobs.text(), terms.gpus_in_record);
    case Lack::end:
      break;
  }
  return fmt::format(
      "The records of {} were saved before the job or the month had ended, so later hours are not counted. Save them again.",
      jobs.text());
}

std::vector<std::string> describe_lacks(const std::map<Lack, NamedJobs>& lacks) {
  std::vector<std::string> texts;
  texts.reserve(lacks.size());
  for (const auto& [lack, jobs] : lacks) texts.push_back(describe_lack(lack, jobs));
  return texts;
}

}  // namespace

std::vector<std::string> notes_on_unknowns(const Ledger& ledger) {
  std::map<Lack, NamedJobs> lacks;
  ledger.each_started([&](const JobFacts& job) {
    if (const auto lack = lack_of(job)) lacks[*lack].add(job);
  });
  return describe_lacks(lacks);
}

std::map<std::string, std::string> write_off_closed_jobs(Ledger& ledger, Span month) {
  std::map<std::string, NamedJobs> closed;
  ledger.change_each([&](JobFacts& job) {
    if (!was_closed(job)) return;
    job.elapsed = 0;
    if (job.started_at < month.to && job.ended_at >= month.from) closed[job.origin->account].add(job);
  });
  std::map<std::string, std::string> notes;
  for (const auto& [account, jobs] : closed)
    notes[account] = fmt::format("Nothing is charged for {}, whose end {}'s accounting has lost.",
                                 jobs.text(), jobs.scheduler().title);
  return notes;
}

std::map<std::string, std::vector<std::string>> unpriced_jobs(const Ledger& ledger, const Prices& prices,
                                                              Span month, bool from_files) {
  // A statement does without GPU-hours where they are free, or nothing suggests that the site has GPUs.
  bool gpus_matter = prices.gpu_hour > 0.0;
  if (!prices.gpu_hour) ledger.each_started([&](const JobFacts& job) { gpus_matter |= job.gpus > 0; });
  std::map<std::string, std::map<Lack, NamedJobs>> lacks;
  ledger.each_started([&](const JobFacts& job) {
    const bool is_undated = job.started_at == 0 && job.ended_at <= job.elapsed;
    const auto lack = is_undated ? Lack::time : lack_of(job);
    const Span run = time_on_nodes(job);
    const bool is_in_month =
        is_undated || (run.from < month.to && (run.to > month.from || run.from >= month.from));
    if (lack && is_in_month && (lack != Lack::gpus || gpus_matter)) {
      lacks[job.origin->account][*lack].add(job);
    } else if (from_files && job.state == JobState::running && !std::isnan(job.elapsed) &&
               run.to < month.to - minute) {
      lacks[job.origin->account][Lack::end].add(job);
    }
  });
  std::map<std::string, std::vector<std::string>> reasons;
  for (const auto& [account, own] : lacks) reasons[account] = describe_lacks(own);
  return reasons;
}

}  // namespace crossjack::alerts
