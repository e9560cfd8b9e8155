#pragma once

#include <string>
#include <tuple>

#include "model/run.h"

// Slurm's record of a run changes until a little after its end, and each reading of it may lack something.

namespace crossjack {

// What tells a run from all others: cluster, raw id, time of submission and attempt.
using RunKey = std::tuple<std::string, std::string, Timestamp, std::uint32_t>;
inline RunKey key_of(const Run& run) {
  return {run.cluster, run.raw_id, run.submitted_at, run.attempt.number};
}

// Whether the record of an ended run has a step whose end, and so its figures, may yet come.
bool awaits_steps(const Run& run);

// Whether Slurm can have nothing to add. Steps are recorded a little after their job's end.
bool is_final(const Run& run);

// Whether it came from a live sacct, by a time window that may have hidden steps.
bool may_be_cut(const Run& run);

// Whether a reading, which may lack steps, says nothing that the stored record does not.
bool confirms(const Run& reading, const Run& stored);

// Whether two records differ in what a job is charged or judged by.
bool figures_differ(const Run& a, const Run& b);

// The later reading, with what only the stored record knows. A time window hides steps, and slurmdbd may
// purge them long before their job.
Run with_what_is_known(Run reading, const Run& stored);

}  // namespace crossjack
