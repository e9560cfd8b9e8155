#pragma once

#include "analysis/alerts/rule.h"
#include "base/config/yaml_item.h"

namespace crossjack::alerts {

// The alerts, and then cancellation.
const std::vector<const Rule*>& configurable_rules();

// Nothing if the entry is not enabled. Adds the nodes that it names to `named_nodes`, which limits the whole
// file. Throws a UsageError.
std::optional<Entry> read_entry(const YamlItem& block, const Rule& rule, std::size_t& named_nodes);

}  // namespace crossjack::alerts
