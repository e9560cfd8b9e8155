#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/report.h"

// The columns of a list of jobs, for sorting and for CSV.

namespace crossjack::views {

using J = const Report&;  // Keeps a table of columns to a line for each.

// "cpu" or "-cpu,name": a minus puts the largest first. Unknown figures always come last. Throws a
// UsageError.
void sort_jobs(std::vector<Report>& jobs, std::string_view keys);

std::string csv_header();
std::string csv_row(const Report& job);

}  // namespace crossjack::views
