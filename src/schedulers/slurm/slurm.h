#pragma once

#include "schedulers/scheduler.h"

namespace crossjack::slurm {

const Scheduler& scheduler();

}  // namespace crossjack::slurm
