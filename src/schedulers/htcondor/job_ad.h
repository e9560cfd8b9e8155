#pragma once

#include <vector>

#include "model/run.h"
#include "schedulers/htcondor/class_ad.h"

namespace crossjack::condor {

// What an ad from the queue, the history or the epoch history tells: the job's latest run, if it has had one,
// and then its wait, if it waits or was removed while it did. Throws an Error if it is no job's ad.
// `now` stands in for a time of recording that the ad lacks; zero is the last time that it has.
std::vector<Run> records_in(const ClassAd& ad, Timestamp now);

// All that it reads but ServerTime and EpochWriteDate, with commas between.
std::string job_attributes();

}  // namespace crossjack::condor
