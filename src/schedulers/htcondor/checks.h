#pragma once

#include "schedulers/checkup.h"

namespace crossjack::condor {

// What `crossjack doctor` can see of HTCondor on this host.
void check(Checkup& checkup);

}  // namespace crossjack::condor
