#pragma once

#include <string>

#include "analysis/alerts/table.h"

namespace crossjack::views {

// One file that loads nothing. Its charts are made of table cells, so they show in mail too.
std::string admin_html(const alerts::AdminReport& report, std::string_view title);

}  // namespace crossjack::views
