#pragma once

#include "analysis/alerts/ledger.h"
#include "analysis/alerts/table.h"
#include "analysis/report/energy.h"

// What was allocated, what of it stood idle, and what both come to in energy and money.

namespace crossjack::alerts {

enum class WasteOrder { core_hours, gpu_hours, kwh, cost };

// The users and the accounts that left most idle. CO2 goes by the period's mean intensity.
std::vector<Table> waste_summary(const Ledger& ledger, const Tariff& tariff, Span period, WasteOrder order);

// `starts` are those of the days, and then the end of the last.
std::vector<DailyUse> daily_use(const Ledger& ledger, const std::vector<Timestamp>& starts);

// By account: a row for each user and cluster, and then the total, which has neither.
std::map<std::string, std::vector<Row>> statements(const Ledger& ledger, const Tariff& tariff, Span period);

}  // namespace crossjack::alerts
