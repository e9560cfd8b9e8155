#pragma once

#include <cmath>
#include "analysis/alerts/measures.h"

namespace crossjack::alerts::compat {

// What Job Defense Shield's templates on scattered cores expect.
inline Placeholders placeholders_for_nodes(double nodes, double cores) {
  const double tasks_on_each = std::ceil(cores / nodes);
  return {
      {"NUM-CORES", plain(nodes * tasks_on_each)},
      {"SBATCH",
       fmt::format("    #SBATCH --nodes={}\n    #SBATCH --ntasks-per-node={}   # if each task has one core",
                   plain(nodes), plain(tasks_on_each))}};
}

}  // namespace crossjack::alerts::compat
