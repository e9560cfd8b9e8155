#pragma once

#include <optional>

#include "base/config/settings.h"
#include "base/net/http.h"
#include "output/export/usage_document.h"

namespace crossjack {

struct ExportOptions {
  std::optional<http::Url> gracc;
  std::optional<http::Url> bulk;
  std::string bulk_authorization;
  std::string ca_file;
  bool allows_plain = false;  // Off loopback, and never with a login.
  views::Sender sender;
  std::vector<std::string> accounts;
  Timestamp since = 0;
  std::string selection;  // Those two as they were set.
  Seconds delay = 0;
  Seconds interval = 0;

  // Throws an Error that names the setting or the file at fault.
  static ExportOptions from(const Settings& settings, Timestamp now);

  [[nodiscard]] bool is_on() const { return gracc || bulk; }
  [[nodiscard]] bool selects(const Run& run) const;
};

}  // namespace crossjack
