#pragma once

#include <optional>

#include "collect/roofline/marks.h"
#include "collect/roofline/processor.h"
#include "collect/roofline/time_sampler.h"

namespace crossjack::roofline {

// What runs a command under Valgrind, and leaves its counts in the directory.
std::vector<std::string> callgrind_command(const std::string& directory, const Cache& last_cache);

struct Function {
  Counts counts;
  Seconds cpu_seconds = 0;
};

struct Simulation {
  Counts whole;
  double undecoded_instructions = 0;  // Of code that is in no file.
  double unmarked_flops = 0;          // Of processes that made no mark.
  std::map<pid_t, std::vector<Counts>>
      marks;  // A process's counts so far, at each call of the marking function.
  std::map<std::string, Function> functions;
};

// `times` are of a native run. Throws an Error.
Simulation read_callgrind(const std::string& directory, const Cache& last_cache,
                          std::map<Place, Seconds> times);

}  // namespace crossjack::roofline
