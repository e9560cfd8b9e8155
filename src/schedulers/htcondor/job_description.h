#pragma once

#include "model/run.h"
#include "schedulers/htcondor/ad_dates.h"

namespace crossjack::condor {

// What holds for all of a job's runs: whose it is, and what it asks for. Throws an Error if it has no id.
Run describe_job(const ClassAd& ad, const AdDates& dates);

// DAGMan and its like run beside the schedd, and hold no slot.
bool takes_slot(const ClassAd& ad);

// What the wrapper or the agent published in this run, and not in an earlier one.
SelfReported self_report_in(const ClassAd& ad, const Run& run);

}  // namespace crossjack::condor
