#pragma once

#include "schedulers/checkup.h"
#include "schedulers/slurm/node/conf.h"

namespace crossjack::slurm {

// What `crossjack doctor` can see of Slurm on this host.
void check(Checkup& checkup);

// With AuthType=auth/slurm it does not, so the site may have no munged.
inline bool uses_munge(const Conf& conf) { return !conf.value("AuthType").ends_with("slurm"); }

}  // namespace crossjack::slurm
