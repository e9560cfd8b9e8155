#pragma once

#include "model/report.h"
#include "schedulers/htcondor/node/chirp.h"

namespace crossjack::chirp {

// What is published in an HTCondor job's ad. Unknown figures are `undefined`, which clears an earlier run's.
std::vector<AdAttribute> chirp_attributes(const Report& job, bool is_final, bool is_since_checkpoint = false);

}  // namespace crossjack::chirp
