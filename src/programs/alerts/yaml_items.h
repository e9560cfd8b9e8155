#pragma once

#include <yaml-cpp/yaml.h>

#include <string>
#include <vector>

#include "base/error.h"

namespace crossjack::alerts {

// A key and its value, which know their line. What does not fit throws a UsageError.
class Item {
 public:
  static Item document(const std::string& yaml, const std::string& path);

  // As written.
  [[nodiscard]] const std::string& name() const { return name_; }
  // Letter case, and dashes for underscores, make no difference.
  [[nodiscard]] bool is(std::string_view key) const;
  [[nodiscard]] bool is_empty() const { return value_.IsNull(); }

  [[nodiscard]] std::string text() const;
  [[nodiscard]] double number(double most) const;
  [[nodiscard]] bool flag() const;
  [[nodiscard]] std::string cluster() const;
  // A list, or one text, which may have commas.
  [[nodiscard]] std::vector<std::string> texts() const;
  [[nodiscard]] std::vector<std::string> addresses() const;
  [[nodiscard]] std::string mailbox() const;  // "ADDRESS" or "Name <ADDRESS>", as it was written.
  // Of a map, with what `<<` merges into it. Of two with one name, the last.
  [[nodiscard]] std::vector<Item> members() const;
  [[nodiscard]] std::vector<Item> elements() const;

  [[nodiscard]] UsageError fault(std::string_view what) const;
  [[nodiscard]] UsageError unknown_among(const std::vector<std::string_view>& known) const;
  void warn(std::string_view what) const;

 private:
  Item(std::string path, int line, std::string name, const YAML::Node& value)
      : path_(std::move(path)), line_(line), name_(std::move(name)), value_(value) {}
  // Assigning a YAML::Node would change the document, so a list of these is only ever added to.
  void add_members(const YAML::Node& map, int& budget, std::vector<Item>& found) const;

  std::string path_;
  int line_;
  std::string name_;
  YAML::Node value_;
};

std::string with_dashes(std::string_view key);

}  // namespace crossjack::alerts
