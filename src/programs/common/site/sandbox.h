#pragma once

#include <optional>
#include <string>

#include "model/json/tree.h"

// Evaluates one Lua expression whose variables are the keys of a JSON object. It can reach nothing else, and
// gets 1 MiB, a million instructions and 50 ms. Going past those, or any other fault, throws an Error.

namespace crossjack::sandbox {

using Names = views::JsonTree;

// An expression that fails because it used an unknown value does not hold, and has no text.
bool holds(const std::string& expression, const Names& names);
std::optional<std::string> text_of(const std::string& expression, const Names& names);

// Throws only for bad syntax or a name that does not exist.
void check(const std::string& expression, const Names& names);

}  // namespace crossjack::sandbox
