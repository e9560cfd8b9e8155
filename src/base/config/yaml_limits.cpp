#include "base/config/yaml_limits.h"

#include "base/error.h"

namespace crossjack {
namespace {

void add_up_node(const YAML::Node& node, int depth, std::size_t& bytes, const std::string& path) {
  constexpr int deepest = 32;
  constexpr std::size_t most_bytes = 4 << 20;
  constexpr std::size_t bytes_for_each_value = 8;
  if (depth > deepest)
    throw UsageError("{}, line {}: it is nested more than {} deep, or holds or merges itself", path,
                     node.Mark().line + 1, deepest);
  if ((bytes += bytes_for_each_value + node.Scalar().size()) > most_bytes)
    throw UsageError("{}: with its aliases written out, it is larger than 4 MiB", path);
  for (const auto& member : node) {
    if (node.IsMap()) add_up_node(member.first, depth + 1, bytes, path);
    add_up_node(node.IsMap() ? member.second : static_cast<const YAML::Node&>(member), depth + 1, bytes,
                path);
  }
}

}  // namespace

void check_expansion(const YAML::Node& document, const std::string& path) {
  std::size_t bytes = 0;
  add_up_node(document, 0, bytes, path);
}

}  // namespace crossjack
