#pragma once

#include <concepts>
#include "model/dialect.h"
#include "model/job_state.h"

namespace crossjack {

// Values that JSON and the store hold as their names.
template <class T>
concept StoredAsName = std::same_as<T, JobState> || std::same_as<T, const Dialect*>;

inline std::string_view name_of(const Dialect* scheduler) { return scheduler->name; }

inline void set_by_name(JobState& state, std::string_view name) { state = state_named(name); }
inline void set_by_name(const Dialect*& scheduler, std::string_view name) {
  scheduler = &dialect_named(name);
}

}  // namespace crossjack
