#pragma once

#include <string>

#include "model/job_facts.h"

// Slurm's controller, which knows better than its accounting what a job is doing now. Failures throw an
// Error.

namespace crossjack::alerts {

// Empty if this very run of the job is running; otherwise what is different.
std::string change_in(const JobFacts& job);

void cancel(const JobFacts& job);

}  // namespace crossjack::alerts
