#include "base/config/yaml_item.h"

#include <map>
#include <utility>

#include "base/os/log.h"
#include "base/spelling.h"

namespace crossjack {
namespace {

// Adds to `bytes` the size that the node would have with its aliases written out.
void check_expansion(const YAML::Node& node, int depth, std::size_t& bytes, const std::string& path) {
  constexpr int deepest = 32;
  constexpr std::size_t most_bytes = 4 << 20;
  constexpr std::size_t bytes_for_each_value = 8;
  if (depth > deepest)
    throw UsageError("{}, line {}: it is nested more than {} deep, or holds or merges itself", path,
                     node.Mark().line + 1, deepest);
  if ((bytes += bytes_for_each_value + node.Scalar().size()) > most_bytes)
    throw UsageError("{}: with its aliases written out, it is larger than 4 MiB", path);
  for (const auto& member : node) {
    if (node.IsMap()) check_expansion(member.first, depth + 1, bytes, path);
    check_expansion(node.IsMap() ? member.second : static_cast<const YAML::Node&>(member), depth + 1, bytes,
                    path);
  }
}

}  // namespace

std::optional<bool> yaml_boolean(std::string_view text) {
  bool value = false;
  return YAML::convert<bool>::decode(YAML::Node(to_lower(text)), value) ? std::optional(value) : std::nullopt;
}

YamlItem YamlItem::document(const std::string& yaml, const std::string& path) {
  try {
    const YAML::Node document = YAML::Load(yaml);
    std::size_t bytes = 0;
    check_expansion(document, 0, bytes, path);
    return {path, 1, "the file", document};
  } catch (const YAML::Exception& error) {
    throw UsageError(
        "{}, line {}: this is not YAML ({}); indent with spaces, and quote text that starts with * or @",
        path, error.mark.line + 1, error.msg);
  }
}

bool YamlItem::is(std::string_view key) const { return spelt_with('-', name_) == spelt_with('-', key); }

UsageError YamlItem::fault(std::string_view what) const {
  return UsageError("{}: {} {}", place(), name_.substr(0, 60), what);
}

UsageError YamlItem::unknown_key(std::string_view suggestion) const {
  return UsageError("{}: unknown key '{}'; did you mean '{}'?", place(), name_.substr(0, 60), suggestion);
}

void YamlItem::warn(std::string_view what) const { log("{}", fault(what).what()); }

std::string YamlItem::text() const {
  if (!value_.IsScalar()) throw fault("takes a single value");
  return value_.Scalar();
}

double YamlItem::number(double most) const {
  std::string digits = text();
  std::erase(digits, '_');
  const auto number = to_number<double>(digits);
  if (number && *number >= 0 && *number <= most) return *number;
  throw fault(fmt::format("must be a plain number{}, not '{}'",
                          most <= 1e5 ? fmt::format(" from 0 to {:.0f}", most) : " of 0 or more",
                          digits.substr(0, 40)));
}

bool YamlItem::flag() const {
  if (const auto value = yaml_boolean(value_.Scalar())) return *value;
  throw fault("must be true or false");
}

std::vector<std::string> YamlItem::texts() const {
  std::vector<std::string> texts;
  for (const YamlItem& element : value_.IsSequence() ? elements() : std::vector{*this}) {
    if (element.is_empty()) continue;
    // The comma in a list of hosts, such as "n[1,3]", is no separator.
    const std::string list = element.text();
    for (const auto piece :
         list.find('[') == std::string::npos ? split(list, ',') : std::vector<std::string_view>{list})
      if (!trim(piece).empty()) texts.emplace_back(trim(piece));
  }
  return texts;
}

std::vector<YamlItem> YamlItem::entries() const {
  if (!is_map() && !is_empty()) throw fault("takes lines of `key: value`");
  std::vector<YamlItem> entries;
  for (const auto& pair : value_)
    entries.push_back({path_, pair.first.Mark().line + 1, pair.first.Scalar(), pair.second});
  return entries;
}

void YamlItem::add_members(const YAML::Node& map, int& budget, std::vector<YamlItem>& found) const {
  if (!map.IsMap()) throw fault("takes lines of `key: value`");
  for (const auto& pair : map) {
    if (--budget < 0) throw fault("has more than 20,000 keys");
    if (pair.first.Scalar() != "<<") continue;
    if (!pair.second.IsSequence()) add_members(pair.second, budget, found);
    for (std::size_t i = pair.second.IsSequence() ? pair.second.size() : 0; i > 0; --i)
      add_members(pair.second[i - 1], budget, found);
  }
  std::map<std::string, int> lines;
  for (const YamlItem& entry : YamlItem(path_, line_, name_, map).entries()) {
    if (entry.name_ == "<<") continue;
    found.push_back(entry);
    if (const int earlier = std::exchange(lines[entry.name_], entry.line_); earlier > 0)
      entry.warn(fmt::format("is also on line {}, which has no effect", earlier));
  }
}

std::vector<YamlItem> YamlItem::members() const {
  int budget = 20'000;
  std::vector<YamlItem> all;
  if (!is_empty()) add_members(value_, budget, all);
  std::map<std::string, const YamlItem*> last;
  for (const YamlItem& item : all) last[item.name_] = &item;
  std::vector<YamlItem> members;
  for (const YamlItem& item : all)
    if (last[item.name_] == &item) members.push_back(item);
  return members;
}

std::vector<YamlItem> YamlItem::elements() const {
  if (!value_.IsSequence()) throw fault("takes a list");
  std::vector<YamlItem> elements;
  for (const auto& element : value_)
    elements.push_back(YamlItem(path_, element.Mark().line + 1, name_, element));
  return elements;
}

}  // namespace crossjack
