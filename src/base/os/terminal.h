#pragma once

#include <string_view>

namespace crossjack {

// To stdout. Throws an Error if it does not get there.
void print(std::string_view text);

// Only on a terminal that has colours, and not if NO_COLOR is set.
bool wants_colour(int descriptor);

}  // namespace crossjack
