#include "programs/server/main/followed.h"

#include <algorithm>

#include "model/job_id.h"
#include "schedulers/scheduler.h"

namespace crossjack {

std::vector<std::string> clusters_in(const Settings& settings) {
  std::vector<std::string> clusters;
  std::ranges::transform(settings.list("server.clusters"), std::back_inserter(clusters),
                         checked_cluster_name);
  return clusters;
}

Schedulers schedulers_in(const Settings& settings) {
  Schedulers schedulers;
  std::ranges::transform(settings.list("server.schedds"), std::back_inserter(schedulers.schedds),
                         checked_cluster_name);
  const bool names_only_schedds = !schedulers.schedds.empty() && !is_installed(Scheduler::slurm);
  schedulers.slurm =
      choose_scheduler(settings.text("server.scheduler"), names_only_schedds) == Scheduler::slurm;
  if (!schedulers.slurm && schedulers.schedds.empty()) schedulers.schedds.emplace_back();
  return schedulers;
}

}  // namespace crossjack
