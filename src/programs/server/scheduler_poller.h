#pragma once

#include <list>
#include <map>
#include <mutex>
#include <stop_token>
#include <string>
#include <vector>

#include "programs/server/audit_log.h"
#include "programs/server/condor_poller.h"
#include "programs/server/slurm_poller.h"
#include "store/sql/store.h"

namespace crossjack {

// Whom a server asks.
struct Schedulers {
  bool slurm = true;
  std::vector<std::string> schedds;  // An empty name is the local one.
};

// Keeps the store's records up with sacct and the schedds: by polling, by a daily audit, and for a job that
// someone asks about, at once.
class SchedulerPoller {
 public:
  static constexpr Seconds a_moment = 0.5;

  SchedulerPoller(Store& store, std::vector<std::string> clusters, Seconds history,
                  const Schedulers& schedulers = {});

  [[nodiscard]] bool follows_slurm() const { return follows_slurm_; }
  // "Slurm", "HTCondor" or "the scheduler".
  [[nodiscard]] const char* title() const;

  // Each of these three from one thread. They throw an Error.
  void poll_slurm(Timestamp now, const std::stop_token& stop) { slurm_.poll(now, history_, stop); }
  void audit_slurm_if_due(Timestamp now, Seconds poll_interval, const std::stop_token& stop);
  // Audits them too. One schedd's failure does not cost the others.
  void poll_schedds(Timestamp now, Seconds poll_interval, const std::stop_token& stop);

  // The rest from any thread.
  std::vector<views::AuditResult> audits();
  // Why the store may lack some of the period's jobs although the schedulers answer, with the remedy.
  std::optional<std::string> gap_in(Span period);
  // Whether the store may have records that a time window has cut, which the audit has yet to read again.
  [[nodiscard]] bool awaits_repair() const { return follows_slurm_ && slurm_.awaits_repair(); }
  // Why sacct hides jobs from this server, with the remedy.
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
  struct Schedd {
    Schedd(Store& store, const std::string& name)
        : poller(store, name), audits(store, name.empty() ? "HTCondor" : "HTCondor " + name) {}

    CondorPoller poller;
    AuditLog audits;
  };

  std::optional<std::string> ask_all(const JobQuery& query);
  std::optional<std::string> refresh(const std::string& subject, JobQuery query, Seconds lasts);

  Seconds history_;
  bool follows_slurm_;
  SlurmPoller slurm_;
  AuditLog slurm_audits_;
  std::list<Schedd> schedds_;
  std::mutex mutex_;
  std::map<std::string, Seconds> refreshed_at_;
  int refreshing_ = 0;
};

}  // namespace crossjack
