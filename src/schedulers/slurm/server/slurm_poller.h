#pragma once

#include <mutex>

#include "schedulers/audit_log.h"
#include "schedulers/poller.h"
#include "schedulers/slurm/server/slurm_copier.h"
#include "schedulers/slurm/server/slurm_progress.h"

namespace crossjack {

// Keeps the store up with Slurm's accounting. Failures throw an Error.
//
// Nine polls in ten ask for the jobs that have ended, and then by id for those that the window has cut. The
// tenth lists the open jobs, and picks for the next poll those whose records may have come late.
class SlurmPoller final : public Poller {
 public:
  SlurmPoller(RecordStore& store, std::vector<std::string> clusters)
      : store_(store), clusters_(std::move(clusters)), progress_(store, clusters_), audits_(store, "Slurm") {}

  std::vector<PollTask> tasks(const PollOptions& options) override;
  void copy(JobQuery query) override;
  AuditCount import(JobQuery query, const OnRun& on_run) override;
  Span followed(Timestamp now) override;
  std::optional<std::string> gap_in(Span period) override;
  std::optional<std::string> blindness() override { return blindness(10, {}); }
  bool awaits_repair() override;
  std::vector<AuditResult> audits() override;

 private:
  // From one thread. A first poll reaches `history` back.
  void poll(Timestamp now, Seconds history, const std::stop_token& stop);
  // From one other thread. Compares the store with sacct and mends it. Nothing before the polls have caught
  // up.
  std::optional<AuditCount> audit(Timestamp now, const std::stop_token& stop);
  // From the same thread. Reads the period before the first poll, as far back as it is wanted.
  void read_earlier(const std::stop_token& stop);
  // The answer may be as old as `age`.
  std::optional<std::string> blindness(Seconds age, const std::stop_token& stop);

  // A job that agents have measured and the store has no record of.
  using Unrecorded = std::map<std::string, Timestamp>;

  JobQuery common_query(const std::stop_token& stop);
  [[nodiscard]] bool follows(const std::string& cluster) const;
  void begin(Timestamp from);
  void list_open_runs(Timestamp now, const std::stop_token& stop);
  void read_ended_runs(Timestamp now, bool is_thorough, const std::stop_token& stop);
  void settle_missing(Timestamp now);
  [[nodiscard]] std::optional<std::string> unrecorded_job(Timestamp from) const;
  void read_again(Timestamp now, const std::stop_token& stop);
  void plan_to_read_again(Timestamp from, Timestamp now);
  void copy_at_once(JobQuery query);
  void note_failure(Timestamp now);
  void note_unreadable(Span period);
  void repair_older_runs(Timestamp before, SlurmCopier& copier);

  RecordStore& store_;
  std::vector<std::string> clusters_;
  SlurmProgress progress_;
  AuditLog audits_;
  slurm::Sacct sacct_;

  // Only of the thread that polls.
  int polls_ = 0;                    // Since the start, or the last failure.
  std::vector<Run> unlisted_;        // Open in the store, and absent from the last listing.
  Unrecorded unrecorded_;            // By raw id, with the time of the last sample.
  Figure usages_checked_to_;         // Earlier usages are known to have a record, or have been given up.
  slurm::WantedJobs ask_next_;       // Their steps may have been on their way.
  slurm::WantedJobs ask_sometimes_;  // They have ended, and one of their steps has not.
  Figure reread_from_;
  Timestamp reread_until_ = 0;

  std::mutex mutex_;
  std::optional<std::string> blindness_;
  Figure blindness_checked_at_;  // By uptime().
};

}  // namespace crossjack
