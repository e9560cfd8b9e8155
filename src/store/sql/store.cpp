#include "store/sql/store.h"

#include <utility>

namespace crossjack {

void Store::each_run(Span period, const std::function<void(const Run&)>& visit) {
  RunFilter page{.limit = 20'000};
  for (bool is_full = true; is_full;) {
    page.period = period;
    const std::vector<Run> runs = list_runs(page);
    for (const Run& run : runs) {
      visit(run);
      // An offset from the newest job would make each page slower than the last.
      page.offset = std::exchange(period.to, run.submitted_at) == run.submitted_at ? page.offset + 1 : 1;
    }
    is_full = runs.size() == page.limit;
  }
}

}  // namespace crossjack
