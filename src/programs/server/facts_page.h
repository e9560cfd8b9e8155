#pragma once

#include "programs/server/job_row_keeper.h"
#include "programs/server/stored_jobs.h"

namespace crossjack {

// For alerts: the runs that were queued or running in the period, in the form of model/wire/facts_codec.h. A
// page that is not the last says where the next one's period starts. Throws a Refusal while many jobs have
// yet to be worked out.
std::string facts_page(StoredJobs& jobs, JobRowKeeper& keeper, Span period, bool is_first, std::size_t limit,
                       Timestamp now);

}  // namespace crossjack
