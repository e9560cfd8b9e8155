#include "schedulers/scheduler.h"

#include <unistd.h>

#include <algorithm>

#include "base/error.h"
#include "base/os/host.h"
#include "base/text.h"

namespace crossjack {

bool is_installed(Scheduler scheduler) {
  // HTCondor gives a job no PATH, and exec then looks in these.
  const std::string path = environment("PATH").value_or("/bin:/usr/bin");
  return std::ranges::any_of(split(path, ':'), [&](std::string_view directory) {
    const char* const program = scheduler == Scheduler::slurm ? "sacct" : "condor_q";
    return ::access(fmt::format("{}/{}", directory, program).c_str(), X_OK) == 0;
  });
}

Scheduler choose_scheduler(std::string_view setting, bool signs_of_condor) {
  const std::string name = to_lower(trim(setting));
  if (name == "slurm") return Scheduler::slurm;
  if (name == "htcondor" || name == "condor") return Scheduler::condor;
  if (name != "auto" && !name.empty())
    throw UsageError("the scheduler must be slurm, htcondor or auto, not '{}'", setting.substr(0, 40));
  const bool has_slurm = is_installed(Scheduler::slurm);
  if (has_slurm && !signs_of_condor) return Scheduler::slurm;
  const bool has_condor = is_installed(Scheduler::condor);
  return (has_slurm == has_condor ? signs_of_condor : has_condor) ? Scheduler::condor : Scheduler::slurm;
}

}  // namespace crossjack
