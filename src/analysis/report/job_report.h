#pragma once

#include "analysis/findings/rule.h"
#include "analysis/report/energy.h"
#include "model/job.h"

namespace crossjack {

Report report_job(const Job& job, const findings::Limits& limits = {}, const Tariff& tariff = {});

}  // namespace crossjack
