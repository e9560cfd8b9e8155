#pragma once

#include "base/units.h"

namespace crossjack {

// The system's time, which may step.
Timestamp wall_time();

// Time since boot. It never steps, and process start times are given in it.
Seconds uptime();

// Of the calling thread.
Seconds cpu_time();
// Of all threads, so work that is handed to another counts too.
Seconds process_cpu_time();

}  // namespace crossjack
