#pragma once

#include <string>

#include "analysis/alerts/table.h"

// An admin's report, as text, JSON and CSV.

namespace crossjack::views {

// Without its unit; empty if it is unknown.
std::string bare_value(const alerts::Field& field);
// As a reader sees it.
std::string shown_value(const alerts::Field& field);
std::string period_text(Span period);
std::string scope_text(const alerts::AdminReport& report);

// Aligned and printable, each line after the indent.
std::string rows_text(const std::vector<alerts::Row>& rows, std::string_view indent = "");

std::string admin_text(const alerts::AdminReport& report, bool colour);
// The rows of each flag's tables, by flag.
std::string admin_json(const alerts::AdminReport& report);
// One table with the columns of all; its first names the flag.
std::string admin_csv(const alerts::AdminReport& report);

}  // namespace crossjack::views
