#pragma once

#include <optional>

#include "model/run.h"

// When a running Slurm job gains or loses nodes, its record ends as RESIZING and another begins, whose time
// of submission is that of the resize.

namespace crossjack {

inline bool ends_in_resize(const Run& run) { return run.state == JobState::resizing; }

// How much of a record's time belongs to the records before it. Slurm 22.05 gives each the job's own start.
Seconds time_before_resize(const Run& run);

// Whether the record, taken alone, shows that it is one of a resized job's.
bool shows_resize(const Run& run);

// Sets its CPU time to that of its steps, with the shares of user and system time that `whole` has.
void count_cpu_time_of_steps(Run& run, const Run& whole);

// Slurm 22.05 writes the run that follows a requeue over the last record of a resized job. This takes that
// run out of such a record, and leaves what can still be told of the time between resize and requeue.
std::optional<Run> split_off_rerun(Run& run);

}  // namespace crossjack
