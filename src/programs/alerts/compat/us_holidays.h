#pragma once

#include <chrono>

namespace crossjack::alerts {

// For Job Defense Shield's `workday-method: usa`. A holiday on a Saturday is observed on the Friday before,
// and one on a Sunday on the Monday after.
bool is_federal_holiday(std::chrono::year_month_day date);

}  // namespace crossjack::alerts
