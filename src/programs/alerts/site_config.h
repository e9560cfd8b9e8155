#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/alerts/entry.h"

namespace crossjack::alerts {

struct Exemption {
  std::string user;
  std::string cluster;  // Empty for all.
  Entry::Names flags;   // None means all.
  Timestamp until = 0;
};

// The alerts' own configuration file, in Job Defense Shield's format.
class SiteConfig {
 public:
  using Lists = std::map<std::string, std::vector<std::string>>;

  // As with no file.
  SiteConfig() = default;
  // Logs keys that have no effect. Throws a UsageError that names the line of any other fault.
  SiteConfig(const std::string& yaml, std::string path);

  [[nodiscard]] const std::string& path() const { return path_; }
  // Of a global key, or its default.
  [[nodiscard]] std::string text(std::string_view key) const;
  [[nodiscard]] bool is_on(std::string_view key) const { return text(key) == "true"; }
  [[nodiscard]] std::vector<std::string> list(std::string_view key) const;
  [[nodiscard]] const Lists& map(std::string_view key) const;
  [[nodiscard]] bool has_secret() const;
  // Throws a UsageError if it is not set.
  [[nodiscard]] std::string needed(std::string_view key, std::string_view purpose) const;

  // Only those that are enabled.
  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }
  [[nodiscard]] bool has_entries() const { return has_entries_; }
  [[nodiscard]] const std::vector<Exemption>& exemptions() const { return exemptions_; }
  // Until when, if that is after `now`.
  [[nodiscard]] std::optional<Timestamp> exemption_of(const std::string& user, const Entry& entry,
                                                      Timestamp now) const;

 private:
  std::string path_;
  std::map<std::string, std::vector<std::string>, std::less<>> values_;
  std::map<std::string, Lists, std::less<>> maps_;
  std::vector<Entry> entries_;
  bool has_entries_ = false;
  std::vector<Exemption> exemptions_;
};

}  // namespace crossjack::alerts
