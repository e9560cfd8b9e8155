#pragma once

#include "base/units.h"

namespace crossjack {

// A meter that is switched off reads zero, and one that has no reading may give its highest number.
inline Figure plausible_watts(Figure watts) { return watts > 0.0 && watts < 1e6 ? watts : std::nullopt; }

}  // namespace crossjack
