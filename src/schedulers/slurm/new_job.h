#pragma once

#include <functional>
#include <string>

#include "model/run.h"

namespace crossjack::slurm {

// slurmctld tells slurmdbd of a job some seconds after sbatch has returned. For an id that sacct does not
// know, this asks squeue. If the job is there and `may_see` its owner and account, it calls `look_again`
// until that finds the job. An empty cluster is the local one.
//
// False only if the job is in the queue and has still not reached accounting. Any other id costs one squeue.
bool await_new_job(const std::string& cluster, const std::string& id,
                   const std::function<bool(const Run&)>& may_see, const std::function<bool()>& look_again);

// For the user who is left waiting.
std::string not_yet_accounted(const std::string& id);

}  // namespace crossjack::slurm
