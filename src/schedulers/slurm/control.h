#pragma once

#include <string>
#include "model/run.h"

namespace crossjack::slurm {

// Scheduler::change_in and cancel. They ask the controller, which knows better than accounting what a job
// is doing now.
std::string change_in(const Run& run);
void cancel(const Run& run);

}  // namespace crossjack::slurm
