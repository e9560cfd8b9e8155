#pragma once

#include <yaml-cpp/yaml.h>

#include <optional>
#include <string>
#include <vector>

#include "base/error.h"

namespace crossjack {

// A key of a settings file and its value. Asking for another type than the value has throws a UsageError that
// names the file, the line and the key.
class YamlItem {
 public:
  // Also refuses a document whose aliases make it vast or endless.
  static YamlItem document(const std::string& yaml, const std::string& path);

  // As written.
  [[nodiscard]] const std::string& name() const { return name_; }
  // Letter case, and dashes for underscores, make no difference.
  [[nodiscard]] bool is(std::string_view key) const;
  // The same item, which messages call by another name.
  [[nodiscard]] YamlItem named(std::string name) const { return {path_, line_, std::move(name), value_}; }
  [[nodiscard]] std::string place() const { return fmt::format("{}, line {}", path_, line_); }

  [[nodiscard]] bool is_empty() const { return value_.IsNull(); }
  [[nodiscard]] bool is_text() const { return value_.IsScalar(); }
  [[nodiscard]] bool is_list() const { return value_.IsSequence(); }
  [[nodiscard]] bool is_map() const { return value_.IsMap(); }

  [[nodiscard]] std::string text() const;
  [[nodiscard]] double number(double most) const;
  [[nodiscard]] bool flag() const;
  // A list, or one text, which may have commas.
  [[nodiscard]] std::vector<std::string> texts() const;
  [[nodiscard]] std::vector<YamlItem> elements() const;
  // A map's keys as they are written, repeats included.
  [[nodiscard]] std::vector<YamlItem> entries() const;
  // A map's keys, and those that `<<` merges into it. Of two with one name, the later counts.
  [[nodiscard]] std::vector<YamlItem> members() const;

  [[nodiscard]] UsageError fault(std::string_view what) const;
  [[nodiscard]] UsageError unknown_key(std::string_view suggestion) const;
  void warn(std::string_view what) const;

 private:
  YamlItem(std::string path, int line, std::string name, const YAML::Node& value)
      : path_(std::move(path)), line_(line), name_(std::move(name)), value_(value) {}
  // Assigning a YAML::Node would change the document, so a list of items is only ever added to.
  void add_members(const YAML::Node& map, int& budget, std::vector<YamlItem>& found) const;

  std::string path_;
  int line_;
  std::string name_;
  YAML::Node value_;
};

// "true", "No", "on" and so on. Nothing for any other text.
std::optional<bool> yaml_boolean(std::string_view text);

}  // namespace crossjack
