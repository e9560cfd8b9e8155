#pragma once

#include <string>
#include <vector>

#include "base/units.h"

namespace crossjack {

// How the scheduler hands out one node's GPUs.
struct GpuLayout {
  // What the Nth card is, when a prolog says that a job has card N.
  enum class Order {
    cuda,    // Nothing confines the job, so it is the Nth of all that CUDA or ROCm sees.
    driver,  // The others count only the cards that the scheduler hands out.
    file_names,
    as_listed,
    driver_or_file_names,  // The numbers are of use only where the two agree.
    unknown,
  };

  std::vector<std::string> files;  // The device files that it was told of. Without any, it has all.
  Order order = Order::driver_or_file_names;
  bool confines_jobs = false;  // A job's cgroup admits it to its own GPUs alone.
  bool shares_cards = false;   // It has shards or MPS.
  bool is_known = false;
  std::optional<bool> amd;  // Whose cards it detects, where it does.
  Figure count;
};

}  // namespace crossjack
