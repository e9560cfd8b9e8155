#pragma once

#include <optional>
#include <string>

#include "model/job.h"

namespace crossjack {

// Of a Slurm run whose end never reached accounting, so that the record's times say nothing of it.
struct LostEnd {
  std::optional<Timestamp> measured_end;  // If agents saw it.
  Figure elapsed_seconds;                 // Until then.
  std::string note;
};

std::optional<LostEnd> lost_end_of(const MeasuredRun& run, Timestamp now);

// What the record alone can tell of that.
bool has_lost_end(const Run& run);

}  // namespace crossjack
