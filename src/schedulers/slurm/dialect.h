#pragma once

#include "model/dialect.h"

namespace crossjack::slurm {

extern const Dialect dialect;

}  // namespace crossjack::slurm
