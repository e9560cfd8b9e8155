#pragma once

#include <optional>
#include <string>

#include "schedulers/job_query.h"

// What sacct would hide without a word. These ask sacctmgr, and find nothing where that is not installed.
// They throw an Error if it fails.

namespace crossjack::slurm {

// The command that lets this process's user see all jobs, over any period.
std::string operator_command();

// Why this process's user would not be shown all the jobs that the query asks for, with the remedy.
std::optional<std::string> hidden_jobs(const JobQuery& query);

// Throws a UsageError if the query names a cluster that slurmdbd does not have.
void check_cluster_names(const JobQuery& query);

}  // namespace crossjack::slurm
