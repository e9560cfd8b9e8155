#pragma once

#include <utility>

#include "store/sql/store.h"

namespace crossjack {

// The runs that were queued or running in the period, newest first, holding only a page at a time.
inline void each_stored_run(Store& store, Span period, const std::function<void(const Run&)>& visit) {
  RunFilter page{.limit = 20'000};
  for (bool is_full = true; is_full;) {
    page.period = period;
    const std::vector<Run> runs = store.list_runs(page);
    for (const Run& run : runs) {
      visit(run);
      // An offset from the newest job would make each page slower than the last.
      page.offset = std::exchange(period.to, run.submitted_at) == run.submitted_at ? page.offset + 1 : 1;
    }
    is_full = runs.size() == page.limit;
  }
}

}  // namespace crossjack
