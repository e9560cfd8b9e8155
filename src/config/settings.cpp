#include "config/settings.h"

#include <unistd.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "model/error.h"
#include "model/text.h"
#include "os/files.h"
#include "os/host.h"

namespace crossjack {
namespace {

constexpr std::size_t largest_file = 1 << 20;
constexpr const char* usual_path = "/etc/crossjack/config.yaml";

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i)
      diagonal = std::exchange(
          row[i], std::min({row[i] + 1, row[i - 1] + 1, diagonal + (letter == to[i - 1] ? 0 : 1)}));
  }
  return row.back();
}

// Letter case, and dashes for underscores, make no difference.
std::string plain_key(const YAML::Node& key) {
  std::string name = to_lower(key.Scalar().substr(0, 100));
  std::ranges::replace(name, '-', '_');
  return name;
}

// A key in the wrong section is as near as one that is misspelt.
std::string_view nearest_setting(std::string_view section, std::string_view key) {
  return std::ranges::min(setting_table, {},
                          [&](const SettingInfo& setting) {
                            return 2 * edit_distance(key, key_of(setting)) +
                                   (section_of(setting) == section ? 0 : 3);
                          })
      .name;
}

void check_section(const std::string& name, const YAML::Node& content, const std::string& where) {
  const auto nearest = section_of(std::ranges::min(setting_table, {}, [&](const SettingInfo& setting) {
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

}  // namespace

std::string flag_of(const SettingInfo& setting) {
  std::string flag = fmt::format("--{}", key_of(setting));
  std::ranges::replace(flag, '_', '-');
  return flag;
}

Settings::Settings() {
  for (const SettingInfo& setting : setting_table) values_[setting.name] = setting.fallback;
}

Settings Settings::load(const Flags& flags) {
  Settings settings;
  const auto named = environment("CROSSJACK_CONFIG");
  const std::string path = named.value_or(usual_path);
  if (named || ::access(usual_path, F_OK) == 0) settings.read_yaml(read_file(path, largest_file), path);
  for (const SettingInfo& setting : setting_table) {
    if (const auto value = setting.variable != nullptr ? environment(setting.variable) : std::nullopt)
      settings.set(setting, *value, setting.variable);
    if (const auto flag = flags.find(std::string(setting.name)); flag != flags.end())
      settings.set(setting, flag->second, flag_of(setting));
  }
  return settings;
}

void Settings::read_yaml(const std::string& text, const std::string& path) {
  const auto place = [&](const YAML::Mark& mark) { return fmt::format("{}, line {}", path, mark.line + 1); };
  YAML::Node document;
  try {
    document = YAML::Load(text);
  } catch (const YAML::Exception& error) {
    throw UsageError("{}: this is not YAML: {}", place(error.mark), error.msg);
  }
  if (!document.IsMap() && !document.IsNull())
    throw UsageError("{}: expected sections such as 'agent:' and 'server:'", path);
  std::set<std::string> seen;
  for (const auto& section : document) {
    const std::string section_name = plain_key(section.first);
    check_section(section_name, section.second, place(section.first.Mark()));
    for (const auto& entry : section.second) {
      const std::string where = place(entry.first.Mark());
      const std::string name = fmt::format("{}.{}", section_name, plain_key(entry.first));
      const auto* const setting = std::ranges::find(setting_table, name, &SettingInfo::name);
      if (setting == setting_table.end())
        throw UsageError("{}: unknown key '{}'; did you mean '{}'?", where, name,
                         nearest_setting(section_name, plain_key(entry.first)));
      if (!seen.insert(name).second) throw UsageError("{}: {} is set twice; keep one", where, name);
      if (!entry.second.IsNull())
        set(*setting, text_of(entry.second, *setting, where), fmt::format("{}: {}", where, name));
    }
  }
}

void Settings::set(const SettingInfo& setting, std::string_view value, std::string_view where) {
  value = trim(value);
  const auto require_between = [&](double lowest, double highest, std::string_view unit) {
    const auto number = to_number<double>(value);
    if (!number || *number < lowest || *number > highest)
      throw UsageError("{} must be a number of {} from {} to {}, not '{}'", where, unit, lowest, highest,
                       value.substr(0, 40));
  };
  if (setting.type == SettingType::seconds) require_between(0.01, 3600, "seconds");
  if (setting.type == SettingType::days) require_between(0, 3650, "days");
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

std::vector<std::string> Settings::list(std::string_view name) const {
  std::vector<std::string> items;
  for (const auto item : split(text(name), ','))
    if (!trim(item).empty()) items.emplace_back(trim(item));
  return items;
}

}  // namespace crossjack
