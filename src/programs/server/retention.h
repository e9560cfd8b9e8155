#pragma once

#include <stop_token>

#include "store/sql/usage_table.h"

namespace crossjack {

// Of the usages that were last sampled before then. Where CO2 goes by the hour, it is weighed by the timeline
// of the job's power, which therefore stays.
void drop_old_timelines(sql::UsageTable& usages, Timestamp before, bool co2_by_the_hour,
                        const std::stop_token& stop);

}  // namespace crossjack
