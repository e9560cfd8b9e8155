#pragma once

#include <yaml-cpp/yaml.h>

#include <string>

namespace crossjack {

// Aliases let a small document stand for a vast or endless one. Throws a UsageError if it does.
void check_expansion(const YAML::Node& document, const std::string& path);

}  // namespace crossjack
