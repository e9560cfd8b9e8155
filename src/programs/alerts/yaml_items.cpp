#include "programs/alerts/yaml_items.h"

#include <algorithm>
#include <map>

#include "base/config/yaml_limits.h"
#include "base/os/log.h"
#include "base/text.h"
#include "model/job_id.h"
#include "output/mail/mail.h"

namespace crossjack::alerts {

std::string with_dashes(std::string_view key) {
  std::string name = to_lower(key.substr(0, 200));
  std::ranges::replace(name, '_', '-');
  return name;
}

Item Item::document(const std::string& yaml, const std::string& path) {
  try {
    const YAML::Node document = YAML::Load(yaml);
    check_expansion(document, path);
    return {path, 1, "the file", document};
  } catch (const YAML::Exception& error) {
    throw UsageError(
        "{}, line {}: this is not YAML ({}); indent with spaces, and quote text that starts with * or @",
        path, error.mark.line + 1, error.msg);
  }
}

bool Item::is(std::string_view key) const { return with_dashes(name_) == with_dashes(key); }

UsageError Item::fault(std::string_view what) const {
  return UsageError("{}, line {}: {} {}", path_, line_, name_.substr(0, 60), what);
}

UsageError Item::unknown_among(const std::vector<std::string_view>& known) const {
  const std::string name = with_dashes(name_);
  const auto nearest = std::ranges::min(
      known, {}, [&](std::string_view key) { return edit_distance(name, with_dashes(key)); });
  return UsageError("{}, line {}: unknown key '{}'; did you mean '{}'?", path_, line_, name_.substr(0, 60),
                    nearest);
}

void Item::warn(std::string_view what) const {
  log("{}, line {}: {} {}", path_, line_, name_.substr(0, 60), what);
}

std::string Item::text() const {
  if (!value_.IsScalar()) throw fault("takes a single value");
  return value_.Scalar();
}

double Item::number(double most) const {
  std::string digits = text();
  std::erase(digits, '_');
  const auto number = to_number<double>(digits);
  if (number && *number >= 0 && *number <= most) return *number;
  throw fault(fmt::format("must be a plain number{}, not '{}'",
                          most <= 1e5 ? fmt::format(" from 0 to {:.0f}", most) : " of 0 or more",
                          digits.substr(0, 40)));
}

bool Item::flag() const {
  bool value = false;
  if (!YAML::convert<bool>::decode(value_, value)) throw fault("must be true or false");
  return value;
}

std::string Item::cluster() const {
  try {
    return checked_cluster_name(join(texts(), ","));
  } catch (const UsageError&) {
    throw fault("takes the name of one cluster");
  }
}

std::vector<std::string> Item::texts() const {
  std::vector<std::string> texts;
  for (const Item& element : value_.IsSequence() ? elements() : std::vector{*this}) {
    if (element.is_empty()) continue;
    // The commas in "n[1,3]" part nothing.
    const std::string list = element.text();
    for (const auto piece :
         list.find('[') == std::string::npos ? split(list, ',') : std::vector<std::string_view>{list})
      if (!trim(piece).empty()) texts.emplace_back(trim(piece));
  }
  return texts;
}

std::vector<std::string> Item::addresses() const {
  auto list = texts();
  try {
    for (std::string& address : list) address = views::address_in(address);
  } catch (const Error& error) {
    throw fault(fmt::format("is faulty: {}", error.what()));
  }
  return list;
}

std::string Item::mailbox() const {
  std::string whole = text();
  const auto open = whole.rfind('<');
  const std::string_view name = trim(std::string_view(whole).substr(0, open == std::string::npos ? 0 : open));
  // A name may have commas, but another address before one makes it a list.
  if (!name.starts_with('"') && name.find(',', name.find('@')) != std::string_view::npos)
    throw fault("takes one address");
  if (open == std::string::npos && addresses().size() != 1) throw fault("takes one address");
  try {
    std::ignore = views::address_in(whole);
  } catch (const Error& error) {
    throw fault(fmt::format("is faulty: {}", error.what()));
  }
  return whole;
}

void Item::add_members(const YAML::Node& map, int& budget, std::vector<Item>& found) const {
  if (!map.IsMap()) throw fault("takes lines of `key: value`");
  for (const auto& pair : map) {
    if (--budget < 0) throw fault("has more than 20,000 keys");
    if (pair.first.Scalar() != "<<") continue;
    if (!pair.second.IsSequence()) add_members(pair.second, budget, found);
    for (std::size_t i = pair.second.IsSequence() ? pair.second.size() : 0; i > 0; --i)
      add_members(pair.second[i - 1], budget, found);
  }
  std::map<std::string, int> lines;
  for (const auto& pair : map) {
    if (pair.first.Scalar() == "<<") continue;
    found.push_back(Item(path_, pair.first.Mark().line + 1, pair.first.Scalar(), pair.second));
    if (const int earlier = std::exchange(lines[found.back().name_], found.back().line_); earlier > 0)
      found.back().warn(fmt::format("is also on line {}, which has no effect", earlier));
  }
}

std::vector<Item> Item::members() const {
  int budget = 20'000;
  std::vector<Item> all;
  if (!is_empty()) add_members(value_, budget, all);
  std::map<std::string, const Item*> last;
  for (const Item& item : all) last[item.name_] = &item;
  std::vector<Item> members;
  for (const Item& item : all)
    if (last[item.name_] == &item) members.push_back(item);
  return members;
}

std::vector<Item> Item::elements() const {
  if (!value_.IsSequence()) throw fault("takes a list");
  std::vector<Item> elements;
  for (const auto& element : value_) elements.push_back(Item(path_, element.Mark().line + 1, name_, element));
  return elements;
}

}  // namespace crossjack::alerts
