#pragma once

#include "analysis/report/coverage.h"

// Which of the cards that agents report were a run's own. All that is said of a run's GPUs starts here, and
// two rules hold: a run has no more cards than the scheduler gave it, and doubt is marked as such.

namespace crossjack {

struct HeldCard {
  std::size_t node = 0;  // Its place in the run's coverage.
  // The card's usages, from each of the job's cgroups on the node.
  std::vector<std::pair<const NodeUsage*, const GpuUsage*>> holdings;
  bool named = false;  // By the scheduler, and not only by a process.
  bool opened = false;
  bool shared = false;
  bool wrongly_divided = false;  // Its energy was divided with jobs that could not have used it.

  [[nodiscard]] const GpuUsage& last() const { return *holdings.back().second; }
};

struct HeldCards {
  std::vector<HeldCard> cards;  // By node, and then by device.
  // The record's, or else what the nodes' evidence adds up to. Unknown if that evidence cannot be trusted.
  Figure count;
  bool in_doubt = false;     // The cards may not be the run's, or not all of them. Nothing may be judged.
  bool overclaimed = false;  // Agents reported cards that are left out.
};

HeldCards held_cards(const MeasuredRun& run, const RunCoverage& coverage);

// Whether the scheduler's word on which cards the run had on a node is known, even if that is none.
bool names_its_cards(const NodeCoverage& node);

}  // namespace crossjack
