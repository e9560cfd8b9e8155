#include "base/config/settings.h"

#include <unistd.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <set>

#include "base/config/yaml_limits.h"
#include "base/error.h"
#include "base/os/files.h"
#include "base/os/host.h"
#include "base/text.h"
#include "base/units.h"

namespace crossjack {
namespace {

constexpr std::size_t largest_file = 1 << 20;
constexpr const char* usual_path = "/etc/crossjack/config.yaml";

// Letter case, and dashes for underscores, make no difference.
std::string plain_key(const YAML::Node& key) {
  std::string name = to_lower(key.Scalar().substr(0, 100));
  std::ranges::replace(name, '-', '_');
  return name;
}

// A key in the wrong section is as near as one that is misspelt.
std::string_view nearest_setting(std::string_view section, std::string_view key) {
  return std::ranges::min(all_settings(), {},
                          [&](const SettingInfo& setting) {
                            return 2 * edit_distance(key, key_of(setting)) +
                                   (section_of(setting) == section ? 0 : 3);
                          })
      .name;
}

void check_section(const std::string& name, const YAML::Node& content, const std::string& where) {
  const auto nearest = section_of(std::ranges::min(all_settings(), {}, [&](const SettingInfo& setting) {
    return edit_distance(name, section_of(setting));
  }));
  const bool is_section = content.IsMap() || content.IsNull();
  if (!is_section)
    throw UsageError("{}: '{}' must be inside a section; did you mean '{}'?", where, name,
                     nearest_setting("", name));
  if (nearest != name) throw UsageError("{}: unknown section '{}'; did you mean '{}'?", where, name, nearest);
}

std::string text_of(const YAML::Node& value, const SettingInfo& setting, const std::string& where) {
  if (value.IsScalar()) return value.Scalar();
  const bool is_list = setting.type == SettingType::list && value.IsSequence();
  std::vector<std::string> items;
  for (std::size_t i = 0; is_list && i < value.size() && value[i].IsScalar(); ++i)
    items.push_back(value[i].Scalar());
  if (!is_list || items.size() != value.size())
    throw UsageError("{}: {} takes {}", where, setting.name,
                     setting.type == SettingType::list ? "a plain list" : "a single value");
  return join(items, ",");
}

std::string place_of(const YAML::Mark& mark, const std::string& path) {
  return fmt::format("{}, line {}", path, mark.line + 1);
}

std::vector<Settings::Item> items_of(const YAML::Node& value, const SettingInfo& setting,
                                     const std::string& path) {
  const bool is_map = setting.type == SettingType::map;
  const auto refuse = [&](const YAML::Node& node) {
    return UsageError("{}: {} takes {}", place_of(node.Mark(), path), setting.name,
                      is_map ? "lines of `key: value`"
                             : "a list, each with a `name:`, a `when:` and a `message:` in quotes");
  };
  if (is_map ? !value.IsMap() : !value.IsSequence()) throw refuse(value);
  std::vector<Settings::Item> items;
  const auto add_key = [&](const YAML::Node& key, const YAML::Node& text) {
    if (!text.IsScalar()) throw refuse(key);
    if (!items.back().keys.emplace(is_map ? key.Scalar() : plain_key(key), text.Scalar()).second)
      throw UsageError("{}: '{}' is set twice; keep one", place_of(key.Mark(), path), key.Scalar());
  };
  for (const auto& item : value) {
    items.push_back({place_of(is_map ? item.first.Mark() : item.Mark(), path)});
    if (is_map) {
      add_key(item.first, item.second);
      continue;
    }
    if (!item.IsMap()) throw refuse(item);
    for (const auto& entry : item) add_key(entry.first, entry.second);
  }
  return items;
}

Figure parse_share(std::string_view text) {
  return text.ends_with('%') ? ratio(to_number<double>(trim(text.substr(0, text.size() - 1))), 100)
                             : to_number<double>(text);
}

struct Quantity {
  SettingType type;
  Figure (*parse)(std::string_view);
  double lowest;
  double highest;
  std::string_view what;
};

constexpr auto quantities = std::to_array<Quantity>({
    {SettingType::seconds, to_number<double>, 0.01, 3600, "a number of seconds from 0.01 to 3600"},
    {SettingType::days, to_number<double>, 0, 3650, "a number of days from 0 to 3650"},
    {SettingType::share, parse_share, 0.001, 1, "a share up to 1, such as 0.6 or 60%"},
    {SettingType::factor, to_number<double>, 1, 1000, "a number from 1 to 1000"},
    {SettingType::count, [](std::string_view text) -> Figure { return to_number<std::uint32_t>(text); }, 1,
     1e9, "a whole number from 1"},
    {SettingType::amount, to_number<double>, 0, 1e9, "a number from 0, such as 2.5, with no unit"},
    {SettingType::size, [](std::string_view text) { return parse_size(text, mebibyte); }, 1, 1e18,
     "a size such as 256M"},
    {SettingType::duration, parse_length_of_time, 0, 1e9, "a time such as 90s, 30m or 2h"},
});

}  // namespace

namespace {

std::vector<SettingInfo>& setting_list() {
  static std::vector<SettingInfo> list(setting_table.begin(), setting_table.end());
  return list;
}

}  // namespace

const std::vector<SettingInfo>& all_settings() { return setting_list(); }

void add_setting(const SettingInfo& setting) { setting_list().push_back(setting); }

std::string flag_of(const SettingInfo& setting) {
  std::string flag = fmt::format("--{}", key_of(setting));
  std::ranges::replace(flag, '_', '-');
  return flag;
}

Settings::Settings() {
  for (const SettingInfo& setting : all_settings()) set(setting, setting.fallback, setting.name);
}

Settings Settings::load(const Flags& flags) {
  Settings settings;
  const auto named = environment("CROSSJACK_CONFIG");
  const std::string path = named.value_or(usual_path);
  if (named || ::access(usual_path, F_OK) == 0) settings.read_yaml(read_file(path, largest_file), path);
  for (const SettingInfo& setting : all_settings()) {
    if (const auto value = setting.variable != nullptr ? environment(setting.variable) : std::nullopt)
      settings.set(setting, *value, setting.variable);
    if (const auto flag = flags.find(std::string(setting.name)); flag != flags.end())
      settings.set(setting, flag->second, flag_of(setting));
  }
  return settings;
}

void Settings::read_yaml(const std::string& text, const std::string& path) {
  const auto place = [&](const YAML::Mark& mark) { return place_of(mark, path); };
  YAML::Node document;
  try {
    document = YAML::Load(text);
  } catch (const YAML::Exception& error) {
    throw UsageError("{}: this is not YAML: {}", place(error.mark), error.msg);
  }
  check_expansion(document, path);
  if (!document.IsMap() && !document.IsNull())
    throw UsageError("{}: expected sections such as 'agent:' and 'server:'", path);
  std::set<std::string> seen;
  for (const auto& section : document) {
    const std::string section_name = plain_key(section.first);
    check_section(section_name, section.second, place(section.first.Mark()));
    for (const auto& entry : section.second) {
      const std::string where = place(entry.first.Mark());
      const std::string name = fmt::format("{}.{}", section_name, plain_key(entry.first));
      const auto setting = std::ranges::find(all_settings(), name, &SettingInfo::name);
      if (setting == all_settings().end())
        throw UsageError("{}: unknown key '{}'; did you mean '{}'?", where, name,
                         nearest_setting(section_name, plain_key(entry.first)));
      if (!seen.insert(name).second) throw UsageError("{}: {} is set twice; keep one", where, name);
      if (entry.second.IsNull()) continue;
      if (setting->type == SettingType::map || setting->type == SettingType::notes) {
        items_[setting->name] = items_of(entry.second, *setting, path);
      } else {
        set(*setting, text_of(entry.second, *setting, where), fmt::format("{}: {}", where, name));
      }
    }
  }
}

void Settings::set(const SettingInfo& setting, std::string_view value, std::string_view where) {
  value = trim(value);
  if (const auto* const quantity = std::ranges::find(quantities, setting.type, &Quantity::type);
      quantity != quantities.end() && (!value.empty() || !setting.fallback.empty())) {
    const Figure number = quantity->parse(value);
    if (!number || *number < quantity->lowest || *number > quantity->highest)
      throw UsageError("{} must be {}, not '{}'", where, quantity->what, value.substr(0, 40));
    values_[setting.name] = fmt::format("{}", *number);
    return;
  }
  if (setting.type == SettingType::boolean) {
    bool on = false;
    if (!YAML::convert<bool>::decode(YAML::Node(to_lower(value)), on))
      throw UsageError("{} must be true or false, not '{}'", where, value.substr(0, 40));
    value = on ? "true" : "false";
  }
  values_[setting.name] = value;
}

const std::string& Settings::text(std::string_view name) const { return values_.at(name); }

double Settings::number(std::string_view name) const { return to_number<double>(text(name)).value(); }

Figure Settings::amount(std::string_view name) const { return to_number<double>(text(name)); }

std::vector<Settings::Item> Settings::items(std::string_view name) const {
  return items_.contains(name) ? items_.at(name) : std::vector<Item>();
}

std::vector<std::string> Settings::list(std::string_view name) const {
  std::vector<std::string> items;
  for (const auto item : split(text(name), ','))
    if (!trim(item).empty()) items.emplace_back(trim(item));
  return items;
}

}  // namespace crossjack
