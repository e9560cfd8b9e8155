#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "model/spans.h"
#include "programs/alerts/site_config.h"

// Days and months, in this process's time zone.

namespace crossjack::alerts {

using Date = std::chrono::year_month_day;

Date date_at(Timestamp time);
std::string date_text(Timestamp time);  // "2026-03-31"

// The period's start, each midnight in it, and its end.
std::vector<Timestamp> day_starts(Span period);

// "2026-02", or with no text the month before that of `now`. Throws a UsageError.
Span month_named(std::string_view text, Timestamp now);

// One date to a line, with any words beside it. Throws a UsageError that names a line in doubt.
std::vector<Date> read_holidays(std::string_view text, const std::string& path);

// By the site's workday-method. Throws an Error.
bool is_workday(const SiteConfig& config, Timestamp now);

}  // namespace crossjack::alerts
