#include "analysis/report/node_shares.h"

#include <algorithm>
#include <cmath>

namespace crossjack {

std::vector<Figure> node_shares(Figure total, std::vector<Figure> limits) {
  if (!total) return std::vector<Figure>(limits.size());
  Figure sum;
  for (const Figure& limit : limits) add_to(sum, limit);
  const auto without = static_cast<double>(std::ranges::count(limits, Figure()));
  if (without > 0 && sum && *sum < *total) {
    std::ranges::replace(limits, Figure(), Figure((*total - *sum) / without));
    return limits;
  }
  // Where Slurm counts a core as one CPU, a cpuset still has all of the core's threads.
  for (const double threads : {1, 2, 4, 8}) {
    if (without > 0 || !sum || std::abs(*sum / threads - *total) > 0.01 * *total) continue;
    for (Figure& limit : limits) limit = ratio(limit, threads);
    return limits;
  }
  std::ranges::fill(limits, ratio(total, static_cast<double>(limits.size())));
  return limits;
}

}  // namespace crossjack
