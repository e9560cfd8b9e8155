#include "base/config/settings.h"

#include <unistd.h>

#include <algorithm>
#include <set>

#include "base/config/yaml_item.h"
#include "base/os/files.h"
#include "base/os/host.h"
#include "base/spelling.h"
#include "base/text.h"
#include "base/units.h"

namespace crossjack {
namespace {

constexpr std::size_t largest_file = 1 << 20;
constexpr const char* usual_path = "/etc/crossjack/config.yaml";

// A key in the wrong section is as near as one that is misspelt.
std::string_view nearest_setting(std::string_view section, std::string_view key) {
  return std::ranges::min(all_settings(), {},
                          [&](const SettingInfo& setting) {
                            return 2 * edit_distance(key, key_of(setting)) +
                                   (section_of(setting) == section ? 0 : 3);
                          })
      .name;
}

void check_section(const YamlItem& section, const std::string& name) {
  if (!section.is_map() && !section.is_empty())
    throw UsageError("{}: '{}' must be inside a section; did you mean '{}'?", section.place(), name,
                     nearest_setting("", name));
  if (std::ranges::count(setting_table, name, section_of) == 0)
    throw UsageError("{}: unknown section '{}'; did you mean '{}'?", section.place(), name,
                     nearest_name(name, setting_table, section_of));
}

// A list is kept as its flag would give it, with commas.
std::string text_of(const YamlItem& value, const SettingInfo& setting) {
  if (value.is_text() || setting.type != SettingType::list) return value.text();
  if (!value.is_list()) throw value.fault("takes a plain list");
  std::vector<std::string> texts;
  for (const YamlItem& element : value.elements()) {
    if (!element.is_text()) throw value.fault("takes a plain list");
    texts.push_back(element.text());
  }
  return join(texts, ",");
}

std::vector<Settings::Item> map_items_of(const YamlItem& map) {
  std::vector<Settings::Item> items;
  for (const YamlItem& entry : map.entries()) {
    if (!entry.is_text()) throw entry.named(map.name()).fault("takes lines of `key: value`");
    items.push_back({entry.place(), {{entry.name(), entry.text()}}});
  }
  return items;
}

std::vector<Settings::Item> notes_of(const YamlItem& list) {
  constexpr auto form = "takes a list, each with a `name:`, a `when:` and a `message:` in quotes";
  if (!list.is_list()) throw list.fault(form);
  std::vector<Settings::Item> notes;
  for (const YamlItem& note : list.elements()) {
    if (!note.is_map()) throw note.fault(form);
    notes.push_back({note.place()});
    for (const YamlItem& entry : note.entries()) {
      if (!entry.is_text()) throw entry.named(list.name()).fault(form);
      if (!notes.back().keys.emplace(spelt_with('_', entry.name()), entry.text()).second)
        throw UsageError("{}: '{}' is set twice; keep one", entry.place(), entry.name());
    }
  }
  return notes;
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

std::string flag_of(const SettingInfo& setting) { return "--" + spelt_with('-', key_of(setting)); }

Settings::Settings() {
  for (const SettingInfo& setting : all_settings()) set(setting, setting.fallback, setting.name);
}

std::string Settings::file() { return environment("CROSSJACK_CONFIG").value_or(usual_path); }

Settings Settings::load(const Flags& flags) {
  Settings settings;
  const std::string path = file();
  if (environment("CROSSJACK_CONFIG") || ::access(usual_path, F_OK) == 0)
    settings.read_yaml(read_file(path, largest_file), path);
  for (const SettingInfo& setting : all_settings()) {
    if (const auto value = setting.variable != nullptr ? environment(setting.variable) : std::nullopt)
      settings.set(setting, *value, setting.variable);
    if (const auto flag = flags.find(std::string(setting.name)); flag != flags.end())
      settings.set(setting, flag->second, flag_of(setting));
  }
  return settings;
}

void Settings::read_yaml(const std::string& text, const std::string& path) {
  const YamlItem document = YamlItem::document(text, path);
  if (!document.is_map() && !document.is_empty())
    throw UsageError("{}: expected sections such as 'agent:' and 'server:'", path);
  std::set<std::string> seen;
  for (const YamlItem& section : document.entries()) {
    const std::string section_name = spelt_with('_', section.name());
    check_section(section, section_name);
    for (const YamlItem& entry : section.entries()) {
      const std::string key = spelt_with('_', entry.name());
      const YamlItem item = entry.named(fmt::format("{}.{}", section_name, key));
      const auto setting = std::ranges::find(all_settings(), item.name(), &SettingInfo::name);
      if (setting == all_settings().end()) throw item.unknown_key(nearest_setting(section_name, key));
      if (!seen.insert(item.name()).second) throw item.fault("is set twice; keep one");
      if (item.is_empty()) continue;
      if (setting->type == SettingType::map) {
        items_[setting->name] = map_items_of(item);
      } else if (setting->type == SettingType::notes) {
        items_[setting->name] = notes_of(item);
      } else {
        set(*setting, text_of(item, *setting), fmt::format("{}: {}", item.place(), item.name()));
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
    const auto on = yaml_boolean(value);
    if (!on) throw UsageError("{} must be true or false, not '{}'", where, value.substr(0, 40));
    value = *on ? "true" : "false";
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
