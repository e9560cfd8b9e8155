#pragma once

#include <string>
#include <string_view>

// A file that a user has named for a result. Both throw an Error that names it.

namespace crossjack {

// Better to learn of a bad path now than after hours. It changes nothing.
void check_writable(const std::string& path);

void write_output(const std::string& path, std::string_view text);

}  // namespace crossjack
