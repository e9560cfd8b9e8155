#pragma once

#include <optional>

#include "base/config/settings.h"
#include "base/net/http.h"
#include "output/export/selection.h"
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
  Figure since;
  std::string selection;  // Those two as they were set.
  Timestamp read_at = 0;  // A destination that is new starts from then.
  Seconds delay = 0;
  Seconds interval = 0;

  // Throws an Error that names the setting or the file at fault.
  static ExportOptions from(const Settings& settings, Timestamp now);

  [[nodiscard]] bool is_on() const { return gracc || bulk; }
  // For "gracc" or "bulk", without the moment at which that was set up.
  [[nodiscard]] ExportSelection selection_for(std::string_view destination) const {
    return {.accounts = accounts, .since = since, .wants_grid_jobs = destination == "gracc"};
  }
};

}  // namespace crossjack
