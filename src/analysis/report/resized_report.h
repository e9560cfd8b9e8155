#pragma once

#include "model/report.h"

namespace crossjack {

// Of a job's report, also one that was read from JSON.
std::size_t count_resizes(const Report& job);
bool was_resized(const Report& job);

// Of the job's last start, at all its sizes. That is what its time limit applies to.
Figure time_since_last_start(const Report& job);

// Completes the total of a job that was resized, which already has its `runs`, one for each of `part`.
void complete_resized(Report& total, const JobPart& part);

// Whether the figures rest on accounting that lacks the steps which were running at a resize.
bool lacks_resized_steps(const Report& job, const JobPart& part);

// Of such a job and its sizes. Accounting's figures are lower bounds, so what was left unused is unknown.
void forget_efficiencies(Report& job);

// Whether its memory peak is such a lower bound.
bool has_only_least_memory(const Report& job);

}  // namespace crossjack
