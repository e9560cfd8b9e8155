#pragma once

#include <string>
#include <vector>

#include "base/os/dir.h"

namespace crossjack::roofline {

struct Cache {
  int level = 0;
  std::size_t bytes = 0;
  std::size_t line_bytes = 64;
  std::size_t instances = 1;  // Among the CPUs that we may use.
};

struct Processor {
  std::string model;
  std::vector<int> cpus;      // Those that we may use.
  std::vector<Cache> caches;  // For data, nearest first. Never empty.
};

// Throws an Error if the kernel does not tell of the caches.
Processor this_processor();

}  // namespace crossjack::roofline
