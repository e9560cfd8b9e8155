#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/units.h"

// What `crossjack alerts --output` saves, and what the server makes of that for the portal.

namespace crossjack::views {

struct AlertsStatus {
  Timestamp start_time = 0;
  Figure end_time;        // Unknown while it runs, and if it was killed.
  bool is_whole = false;  // Only then has it replaced the result.
  std::vector<std::string> problems;
  std::vector<std::string> notes;
};

inline std::string alerts_status_path(const std::string& result_path) { return result_path + ".status"; }

std::string alerts_status_json(const AlertsStatus& run);
// Throws an Error if the text is something else.
AlertsStatus alerts_status_from_json(std::string_view text);

// `saved` is from `crossjack alerts --json`, at `time`; throws an Error if it is not.
std::string saved_alerts_json(std::string_view saved, Figure time,
                              const std::optional<AlertsStatus>& last_run, Timestamp now);

}  // namespace crossjack::views
