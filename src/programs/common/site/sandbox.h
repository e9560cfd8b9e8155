#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>

// Evaluates one Lua expression whose variables are the keys of a JSON object. It can reach nothing else, and
// gets 1 MiB, a million instructions and 50 ms. Going past those, or any other fault, throws an Error.

namespace crossjack::sandbox {

using Names = nlohmann::ordered_json;

// False, too, if it fails for having used an unknown value.
bool holds(const std::string& expression, const Names& names);
// Nothing in that case.
std::optional<std::string> text_of(const std::string& expression, const Names& names);

// Throws only for bad syntax or a name that does not exist.
void check(const std::string& expression, const Names& names);

}  // namespace crossjack::sandbox
