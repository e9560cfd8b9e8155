#pragma once

#include <memory>
#include "schedulers/job_script.h"

namespace crossjack::slurm {

// Scheduler::script_in and script_like.
std::unique_ptr<JobScript> script_in(const std::string& text, const std::string& path);
std::unique_ptr<JobScript> script_like(const Report& job);

}  // namespace crossjack::slurm
