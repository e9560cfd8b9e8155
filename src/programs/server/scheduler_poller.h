#pragma once

#include <map>
#include <mutex>
#include <stop_token>
#include <string>
#include <vector>

#include "schedulers/scheduler.h"

namespace crossjack {

// Keeps the store's records up with each scheduler that the settings name: by polling, by a daily audit, and
// for a job that someone asks about, at once.
class SchedulerPoller {
 public:
  static constexpr Seconds a_moment = 0.5;

  // With a cluster, only for that one. Throws a UsageError.
  SchedulerPoller(RecordStore& store, const Settings& settings, const std::string& cluster = "");

  // The one that `server.scheduler` chooses.
  [[nodiscard]] const Scheduler& chosen() const { return *followed_.front().scheduler; }
  [[nodiscard]] bool follows_only_one() const { return followed_.size() == 1; }
  // "Slurm", "HTCondor" or "the scheduler".
  [[nodiscard]] std::string_view title() const {
    return (follows_only_one() ? chosen().dialect() : no_scheduler).title;
  }

  [[nodiscard]] SignInChecks sign_in_checks(const Settings& settings) const;
  std::vector<PollTask> tasks(const PollOptions& options);
  // Poller::import, for each scheduler.
  AuditCount import(const JobQuery& query, const OnRun& on_run);

  // The rest from any thread.
  std::vector<AuditResult> audits();
  // Why the store may lack some of the period's jobs although the schedulers answer, with the remedy.
  std::optional<std::string> gap_in(Span period);
  // Whether the store may have records that a time window has cut, which the audit has yet to read again.
  bool awaits_repair();
  // Why a scheduler hides jobs from this server, with the remedy.
  std::optional<std::string> blindness();

  // These return why a scheduler gave no answer, or nothing if the store is now up to date.
  // An answer serves the same question again for as long as it `lasts`.
  std::optional<std::string> refresh_job(const std::string& id, Seconds lasts = a_moment,
                                         const std::string& cluster = "");
  std::optional<std::string> refresh_jobs(const std::vector<std::string>& ids, Seconds lasts);
  std::optional<std::string> refresh_user(std::uint32_t uid, Timestamp now, Seconds lasts = a_moment);
  // Asks for what polls do not have: the period before the first, and the moments since the last. Returns a
  // warning unless the store then has all of the period's jobs.
  std::optional<std::string> complete_period(JobQuery query, Span period, Timestamp now);

 private:
  struct Followed {
    const Scheduler* scheduler;
    std::unique_ptr<Poller> poller;
  };

  void follow(const Scheduler& scheduler, RecordStore& store, const Settings& settings,
              const std::string& cluster);

  std::optional<std::string> ask_all(const JobQuery& query);
  std::optional<std::string> refresh(const std::string& subject, JobQuery query, Seconds lasts);

  std::vector<Followed> followed_;
  std::mutex mutex_;
  std::map<std::string, Seconds> refreshed_at_;
  int refreshing_ = 0;
};

}  // namespace crossjack
