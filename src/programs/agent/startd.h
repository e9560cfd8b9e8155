#pragma once

#include "collect/tracker/slot_roster.h"

namespace crossjack {

// Asks this machine's HTCondor, through its own commands, if those are on PATH.
HtcondorOptions local_htcondor(std::string base_cgroup);

}  // namespace crossjack
