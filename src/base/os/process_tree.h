#pragma once

#include <sys/types.h>

namespace crossjack {

// Kills a child that has not been reaped, its descendants, and the process group that it leads, if any.
void kill_tree(pid_t child);

}  // namespace crossjack
