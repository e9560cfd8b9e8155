#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/config/setting_table.h"
#include "base/units.h"

namespace crossjack {

// The table's rows, and those that have been added.
const std::vector<SettingInfo>& all_settings();
// Before any Settings are made. Its texts must last.
void add_setting(const SettingInfo& setting);

// Every setting's value. Bad ones throw a UsageError that says where they were set.
class Settings {
 public:
  using Flags = std::map<std::string, std::string>;  // By setting.

  // An item of a map, or a note. `where` names its place in the file, for messages.
  struct Item {
    std::string where;
    std::map<std::string, std::string> keys;
  };

  Settings();

  // CROSSJACK_CONFIG, or the usual place.
  static std::string file();
  // Flags beat the environment, which beats the file.
  static Settings load(const Flags& flags);

  void read_yaml(const std::string& text, const std::string& path);

  [[nodiscard]] const std::string& text(std::string_view name) const;
  [[nodiscard]] double number(std::string_view name) const;
  [[nodiscard]] Figure amount(std::string_view name) const;
  [[nodiscard]] bool is_on(std::string_view name) const { return text(name) == "true"; }
  [[nodiscard]] std::vector<std::string> list(std::string_view name) const;
  // Of a map, one with a single key for each entry.
  [[nodiscard]] std::vector<Item> items(std::string_view name) const;

 private:
  void set(const SettingInfo& setting, std::string_view value, std::string_view where);

  std::map<std::string_view, std::string> values_;
  std::map<std::string_view, std::vector<Item>> items_;
};

// "--key-file" for "agent.key_file".
std::string flag_of(const SettingInfo& setting);

}  // namespace crossjack
