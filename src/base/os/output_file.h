#pragma once

#include <string>
#include <string_view>

// A file that a user has named for a result; "-" is standard output. A failure throws an Error that names it.

namespace crossjack {

inline std::string output_path(const std::string& name) { return name == "-" ? "/dev/stdout" : name; }

// Better to learn of a bad path now than after hours. It changes nothing.
void check_writable(const std::string& path);

void write_output(const std::string& name, std::string_view text);

}  // namespace crossjack
