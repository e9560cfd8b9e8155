#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "analysis/report.h"

namespace crossjack::views {

enum class Detail {
  summary,  // Without the tables of metrics and cores, and without the nodes, steps and timelines of parts.
  full,
};

std::string report_json(const Report& report, Detail detail = Detail::full);
std::string report_array_json(const std::vector<Report>& reports);

// A page of the job list. `next_offset` is absent on the last.
std::string report_page_json(const std::vector<Report>& reports, std::optional<std::size_t> next_offset);

// Keys that it does not know are ignored. Throws an Error if the text is no report.
Report report_from_json(std::string_view text);

std::string error_json(std::string_view message);
// Empty if the text is not from error_json.
std::string error_from_json(std::string_view text);

}  // namespace crossjack::views
