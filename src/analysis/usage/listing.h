#pragma once

#include "model/listing.h"
#include "model/report.h"

namespace crossjack {

// Over all its parts and runs. They add up to what totals_of gives.
Amounts amounts_of(const Report& job);

// Of a plain job, an array task or a component, whose last run has this record.
Listing listing_of(const Report& job, const Run& record, Timestamp now);

}  // namespace crossjack
