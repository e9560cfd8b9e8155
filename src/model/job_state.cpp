#include "model/job_state.h"

#include <algorithm>
#include <array>
#include <deque>
#include <mutex>
#include <string>

namespace crossjack {
namespace {

// In the order of JobState.
constexpr auto listed_states = std::to_array<std::string_view>(
    {"",         "PENDING",       "RUNNING",   "SUSPENDED", "COMPLETED", "FAILED",    "CANCELLED",
     "TIMEOUT",  "OUT_OF_MEMORY", "NODE_FAIL", "PREEMPTED", "REQUEUED",  "BOOT_FAIL", "DEADLINE",
     "RESIZING", "REVOKED",       "HELD",      "EVICTED",   "RESTARTED", "UNKNOWN"});
static_assert(listed_states.size() == static_cast<std::size_t>(JobState::unknown) + 1);

struct UnlistedStates {
  std::mutex mutex;
  std::deque<std::string> names;
};

UnlistedStates& unlisted_states() {
  static UnlistedStates states;
  return states;
}

}  // namespace

std::string_view name_of(JobState state) {
  const auto value = static_cast<std::size_t>(state);
  if (value < listed_states.size()) return listed_states[value];
  auto& [mutex, names] = unlisted_states();
  const std::scoped_lock lock(mutex);
  return names.at(value - listed_states.size());
}

JobState state_named(std::string_view name) {
  constexpr std::ptrdiff_t most_unlisted = 200;
  if (const auto* const listed = std::ranges::find(listed_states, name); listed != listed_states.end())
    return static_cast<JobState>(listed - listed_states.begin());
  auto& [mutex, names] = unlisted_states();
  const std::scoped_lock lock(mutex);
  const auto place = std::ranges::find(names, name) - names.begin();
  if (place == most_unlisted) return JobState::unknown;
  if (place == std::ssize(names)) names.emplace_back(name);
  return static_cast<JobState>(std::ssize(listed_states) + place);
}

bool was_cut_short(JobState state) {
  return state == JobState::requeued || state == JobState::node_fail || state == JobState::preempted ||
         state == JobState::resizing;
}

int rank_in_group(JobState state, bool has_ended) {
  if (!has_ended) return state == JobState::running ? 0 : 1;
  if (state == JobState::completed) return 4;
  return state == JobState::cancelled ? 3 : 2;
}

}  // namespace crossjack
