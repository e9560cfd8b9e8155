#pragma once

#include <string>

#include "analysis/alerts/table.h"

// An admin's report, as text, JSON and CSV.

namespace crossjack::views {

std::string period_text(Span period);
std::string scope_text(const alerts::AdminReport& report);

std::string admin_text(const alerts::AdminReport& report, bool colour);
// The rows of each flag's tables, by flag.
std::string admin_json(const alerts::AdminReport& report);
// One table, with the columns of all tables. The first column names each row's flag.
std::string admin_csv(const alerts::AdminReport& report);

}  // namespace crossjack::views
