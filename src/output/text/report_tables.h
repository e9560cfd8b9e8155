#pragma once

#include "model/report.h"
#include "output/text/screen.h"

// The parts of the terminal report that list things. Unless `all` is set, long lists show their extremes.

namespace crossjack::views {

void show_nodes(Screen& screen, const Report& job, bool all);
void show_gpus(Screen& screen, const Report& job, bool all);
void show_steps(Screen& screen, const Report& job, bool all);
void show_parts(Screen& screen, const Report& job, bool all);
void show_runs(Screen& screen, const Report& job);

// The first row is the heading. The first `text_columns` are set to the left, and the figures to the right.
void show_table(Screen& screen, const std::vector<std::vector<std::string>>& rows, std::size_t text_columns);

}  // namespace crossjack::views
