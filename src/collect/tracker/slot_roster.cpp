#include "collect/tracker/slot_roster.h"

#include <algorithm>

namespace crossjack {

SlotRoster::SlotRoster(const JobLocators& locators)
    : worker_({"ask which jobs are in the slots"}, [locators](std::vector<SlotQuery> queries) {
        std::string warning;
        for (const auto& locator : locators) {
          const auto first_own = std::partition(queries.begin(), queries.end(), [&](const SlotQuery& query) {
            return query.locator != locator.get();
          });
          if (first_own != queries.end()) warning += locator->identify({first_own, queries.end()});
        }
        return Answers{std::move(queries), std::move(warning)};
      }) {}

void SlotRoster::ask(std::vector<SlotQuery> queries, Timestamp now) {
  if (is_awaiting() || queries.empty() || now < next_due()) return;
  worker_.post(std::move(queries));
  asked_at_ = looked_at_ = now;
  pause_ = std::min(2 * pause_, minute);
}

std::vector<SlotQuery> SlotRoster::take_answers(Timestamp now) {
  if (!is_awaiting()) return {};
  looked_at_ = now;
  auto answers = worker_.take();
  if (!answers) return {};
  warning_ = std::move(answers->warning);
  return std::move(answers->queries);
}

Timestamp SlotRoster::next_due() const {
  // The longer an answer has taken, the less often it is looked for.
  return looked_at_ + (is_awaiting() ? std::clamp((looked_at_ - asked_at_) / 4, 0.01, 1.0) : pause_);
}

}  // namespace crossjack
