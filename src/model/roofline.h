#pragma once

#include <string>
#include <vector>

#include "base/units.h"

// Where work stands against what the hardware can do. docs/users/roofline.md defines each figure.

namespace crossjack {

struct Roof {
  std::string name;  // "double", "single", "L1", "memory", ...
  std::string kind;  // "compute", in FLOP/s, or "bandwidth", in bytes a second.
  Figure cores;
  double per_second = 0;
};

namespace roof_kind {
inline constexpr const char* compute = "compute";
inline constexpr const char* bandwidth = "bandwidth";
}  // namespace roof_kind

struct RooflinePoint {
  std::string name;
  std::string kind;  // "program", "region", "function" or "job".
  Figure flops;
  Figure bytes;
  Figure seconds;
  Figure cpus_busy;
  Figure single_share;  // Both of its FLOPs.
  Figure vector_share;
  Figure arithmetic_share;  // Of its instructions.
  Figure calls;             // Of a region, as far as they were counted.

  // The two roofs that apply to it, and what follows from them.
  Figure peak_flops_per_second;
  Figure peak_bytes_per_second;
  Figure flops_per_second;
  Figure flops_per_byte;
  Figure ridge_flops_per_byte;
  Figure attainable_flops_per_second;
  Figure share_of_attainable;
  std::string bound;  // "memory" or "compute".
};

struct Roofline {
  std::string subject;  // "cpu" or "gpu".
  std::string machine;
  std::string method;    // "papi", "valgrind", "gpu-activity" or "ldms".
  bool derived = false;  // No operation was counted.
  std::vector<Roof> roofs;
  std::vector<RooflinePoint> points;  // The whole comes first.
  std::string verdict;
  std::vector<std::string> advice;
  std::vector<std::string> notes;
};

}  // namespace crossjack
