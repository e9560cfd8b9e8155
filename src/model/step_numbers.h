#pragma once

#include <cstdint>
#include <optional>

#include "model/run.h"

namespace crossjack {

bool is_numbered(const StepRecord& step);

// The lowest step that the run has had and that is not among its steps. A gap of more than
// `most_failed_launches` numbers counts even if no step had time to run in it.
std::optional<std::uint32_t> missing_step(const Run& run, std::uint32_t most_failed_launches = 2);

}  // namespace crossjack
