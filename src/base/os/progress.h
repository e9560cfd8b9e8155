#pragma once

#include <string_view>

#include "base/units.h"

// A bar on the last line of stderr, if that is a terminal.

namespace crossjack {

// With an unknown share there is only the text.
void show_progress(Figure share, std::string_view text);
void clear_progress();

}  // namespace crossjack
