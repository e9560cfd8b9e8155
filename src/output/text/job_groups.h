#pragma once

#include <string>

#include "analysis/usage/totals.h"

// `crossjack jobs --by`. `key` names the first column.

namespace crossjack::views {

std::string groups_text(const std::vector<JobGroup>& groups, std::string_view key, bool colour);
std::string groups_json(const std::vector<JobGroup>& groups, const std::string& key);
std::string groups_csv(const std::vector<JobGroup>& groups, const std::string& key);

}  // namespace crossjack::views
