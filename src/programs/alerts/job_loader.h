#pragma once

#include "analysis/alerts/ledger.h"
#include "programs/alerts/gaps.h"
#include "programs/alerts/site_config.h"
#include "programs/common/site/reporter.h"
#include "schedulers/saved_file.h"
#include "schedulers/scheduler.h"

namespace crossjack::alerts {

// Where the jobs come from. Empty lists do not narrow them.
struct JobOrigins {
  std::vector<SavedFile> files;  // Without any, the server, or the scheduler where that is of no use.
  std::vector<std::string> clusters;
  std::vector<std::string> partitions;
  bool files_cover_period = false;  // The admin says so, whatever the jobs' times show.
};

// Whose use is needed: that of every job, or only what the entries and the overviews look at.
enum class Figures { of_all, for_alerts };

struct LoadedJobs {
  Ledger ledger;
  std::vector<std::string> notes;
  Gaps gaps;
};

// Jobs that wait in several partitions at once, and those that never ran and no longer wait, are left out.
class JobLoader {
 public:
  using OnRecord = std::function<void(const Origin&, const JobFacts&)>;

  JobLoader(JobOrigins origins, const SiteConfig& config, const Settings& settings, const Reporter& reporter)
      : origins_(std::move(origins)), config_(config), settings_(settings), reporter_(reporter) {}

  // `entries` tell what detail is needed. `on_record` sees each job as it came.
  [[nodiscard]] LoadedJobs load(Span period, const std::vector<Entry>& entries,
                                Figures figures = Figures::of_all, const OnRecord& on_record = {}) const;

  [[nodiscard]] bool can_load_again() const;

 private:
  class Loading;

  [[nodiscard]] const Scheduler& scheduler() const;
  [[nodiscard]] LoadedJobs ask_scheduler(Span period, const std::vector<Entry>& entries, Figures figures,
                                         const OnRecord& on_record) const;

  JobOrigins origins_;
  const SiteConfig& config_;
  const Settings& settings_;
  const Reporter& reporter_;
};

}  // namespace crossjack::alerts
