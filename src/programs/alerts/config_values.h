#pragma once

#include "base/config/yaml_item.h"

// The values that only the alerts' configuration has. One that is faulty throws a UsageError.

namespace crossjack::alerts {

std::string cluster_in(const YamlItem& item);
std::vector<std::string> addresses_in(const YamlItem& item);
std::string mailbox_in(const YamlItem& item);  // "ADDRESS" or "Name <ADDRESS>", as it was written.

}  // namespace crossjack::alerts
