#pragma once

#include <span>

#include "model/job.h"

// A resized job has a record for each size, and each becomes a run with only what happened in its own time.

namespace crossjack {

// Of records as Slurm gives them: cuts their times at the resizes, and shares out the steps that span one.
void settle_resizes(JobPart& part);

// A cgroup lives through a resize, so this shares each usage out over the runs that had its node.
void share_usages_over_resizes(JobPart& part);

// The runs of one start of the job: `part[first]`, and those that continue it after a resize.
std::size_t count_sizes(std::span<const MeasuredRun> part, std::size_t first);

bool is_resized(const MeasuredRun& run);

// Up to 25.05, Slurm never records what a step used if it was running at a resize.
bool is_lost_in_resize(const StepRecord& step);

}  // namespace crossjack
