#include <fmt/core.h>

#include "programs/cli/doctor/doctor.h"
#include "schedulers/slurm/gpu_tracking.h"

namespace crossjack::doctor {

void check_gpu_accounting(Visit& visit) {
  if (!slurm::has_untracked_gpus(visit.conf)) return;
  const std::string tracked = visit.conf.value("AccountingStorageTRES");
  visit.broken(
      "GPU accounting",
      "Slurm hands out GPUs and does not record them, so a job's GPUs and GPU-hours are unknown unless an agent saw its cards",
      fmt::format("set AccountingStorageTRES={}{}gres/gpu in slurm.conf, and restart slurmctld", tracked,
                  tracked.empty() ? "" : ","));
}

}  // namespace crossjack::doctor
