#pragma once

#include <cstdint>
#include <string_view>

namespace crossjack {

// The names are Slurm's, which users of other schedulers meet too. Job rows store the values up to
// `requeued`.
enum class JobState : std::uint8_t {
  none,  // The record does not say.
  pending,
  running,
  suspended,
  completed,
  failed,
  cancelled,
  timeout,
  out_of_memory,
  node_fail,
  preempted,
  requeued,
  boot_fail,
  deadline,
  resizing,
  revoked,
  held,
  evicted,
  restarted,  // An attempt was cut short, and the record does not say why.
  unknown,    // The scheduler has lost the job's end.
};

// "OUT_OF_MEMORY"; empty for `none`.
std::string_view name_of(JobState state);

// Schedulers add states. A name that is not listed above gets a further value, which lasts as long as the
// process and keeps the name. Past 200 such names, the state is `unknown`.
JobState state_named(std::string_view name);

inline bool is_listed(JobState state) { return state != JobState::none && state <= JobState::unknown; }

// The scheduler stopped the run in order to start the job again, or to change its size.
bool was_cut_short(JobState state);

// Of an array's tasks, the lowest rank gives the array its state: what is still going on, then the worst end.
int rank_in_group(JobState state, bool has_ended);

}  // namespace crossjack
