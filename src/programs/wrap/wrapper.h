#pragma once

#include "programs/wrap/wrap_options.h"

namespace crossjack::chirp {

// Runs the command, measured if that can be done, and ends as it did. Throws CannotStart.
[[noreturn]] void wrap(WrapOptions options);

}  // namespace crossjack::chirp
