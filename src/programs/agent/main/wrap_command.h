#pragma once

#include <string>
#include <vector>

namespace crossjack {

// Hands over to crossjack-wrap, with the site's settings as options. Returns only an exit status for a
// failure.
int wrap_command(const std::vector<std::string>& arguments);

}  // namespace crossjack
