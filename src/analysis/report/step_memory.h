#pragma once

#include "model/report.h"
#include "model/run.h"

namespace crossjack {

// The most that a run's steps can have held at one time, on all its nodes and on the fullest.
MemoryUse memory_of_steps(const Run& run);

}  // namespace crossjack
