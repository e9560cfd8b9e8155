#pragma once

#include "analysis/findings/rule.h"
#include "model/job.h"

namespace crossjack {

Report report_job(const Job& job, const findings::Limits& limits = {});

}  // namespace crossjack
