#pragma once

#include "collect/roofline/marks.h"

namespace crossjack::roofline {

struct ProgramRun {
  int wait_status = 0;
  Seconds seconds = 0;
  Seconds cpu_seconds = 0;
  std::vector<Mark> marks;
};

// Runs a command to its end, with its marks going to a socket of that path. `meanwhile` is called ten times a
// second, with the time so far. Processes that it leaves behind get `timeout` to end. Throws CannotStart.
ProgramRun run_marked(const std::vector<std::string>& command, const std::string& socket_path,
                      std::function<Counts()> counts_so_far, const std::function<void(Seconds)>& meanwhile,
                      Seconds timeout = 1);

// "with status 3", "by signal 11".
std::string how_it_ended(int wait_status);

}  // namespace crossjack::roofline
