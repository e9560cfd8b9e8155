#pragma once

#include <optional>
#include <string>

#include "model/run.h"

namespace crossjack {

// A step of an ended Slurm run whose use is not in accounting. sacct counts it as zero in the job's totals.
struct LostStep {
  std::string note;
  bool is_in_cpu_time = false;  // The job's total was added up before the step's figures were removed.
};

std::optional<LostStep> lost_step_of(const Run& run);

// Whether a step lasted long enough to matter and has no figures, though other steps of the run have.
bool has_step_without_figures(const Run& run);

}  // namespace crossjack
