#pragma once

#include <string_view>

namespace crossjack {

enum class Scheduler { slurm, condor };

// From the value of a setting. `auto` is the one whose commands are on PATH. Where both or neither are, it
// is Slurm, unless there are `signs_of_condor`. Throws a UsageError.
Scheduler choose_scheduler(std::string_view setting, bool signs_of_condor = false);

bool is_installed(Scheduler scheduler);

}  // namespace crossjack
