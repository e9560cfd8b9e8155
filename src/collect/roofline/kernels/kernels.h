#pragma once

#include <cstddef>
#include <vector>

// Loops that run as fast as the hardware lets them. They are always optimised, and never instrumented.

namespace crossjack {

struct Kernels {
  const char* name;  // Of the vector instructions.
  // Each returns how many FLOPs it did.
  double (*in_double)(std::size_t rounds);
  double (*in_single)(std::size_t rounds);
  // Each passes so often over an array that is aligned to 64 bytes, and returns how many bytes it touched.
  std::vector<double (*)(double* array, std::size_t count, std::size_t passes)> streams;
};

// All that this processor can run.
std::vector<Kernels> usable_kernels();

}  // namespace crossjack
