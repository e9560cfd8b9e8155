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

}  // namespace crossjack::views
