#pragma once

#include <span>
#include <string>

#include "analysis/usage/totals.h"

namespace crossjack::views {

// A row for each job, 80 columns wide, and then the totals, which may be of more jobs than are listed.
std::string job_list_text(std::span<const Report> jobs, const Totals& totals, bool colour);

}  // namespace crossjack::views
