#pragma once

#include "analysis/alerts/rule.h"
#include "programs/alerts/yaml_items.h"

namespace crossjack::alerts {

// The alerts, and then cancellation.
const std::vector<const Rule*>& configurable_rules();

// Nothing if it is not enabled. `named_nodes` counts those of all entries. Throws a UsageError.
std::optional<Entry> read_entry(const Item& block, const Rule& rule, std::size_t& named_nodes);

}  // namespace crossjack::alerts
