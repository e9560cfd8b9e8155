#pragma once

#include "schedulers/scheduler.h"

namespace crossjack::condor {

const Scheduler& scheduler();

}  // namespace crossjack::condor
