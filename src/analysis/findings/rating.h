#pragma once

#include "analysis/findings/rule.h"

namespace crossjack {

// The verdict in one word, for a job whose findings are set.
std::string rating_of(const Report& job, const findings::Limits& limits);

}  // namespace crossjack
