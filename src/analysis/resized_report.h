#pragma once

#include "analysis/report.h"

namespace crossjack {

// Of a job's report, also one that was read from JSON.
std::size_t count_resizes(const Report& job);

// Of the job's last start, at all its sizes. That is what its time limit applies to.
Figure time_since_last_start(const Report& job);

// Completes the total of a job that was resized, which already has its `runs`, one for each of `part`.
void complete_resized(Report& total, const JobPart& part);

// Whether the figures rest on accounting that lacks the steps which were running at a resize.
bool lacks_resized_steps(const Report& job, const JobPart& part);

}  // namespace crossjack
