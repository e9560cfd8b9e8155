#pragma once

#include "base/os/threads.h"
#include "schedulers/job_locator.h"

namespace crossjack {

// Asks the schedulers which jobs are in their slots, on another thread and at growing intervals.
class SlotRoster {
 public:
  explicit SlotRoster(const JobLocators& locators);

  // Does nothing until next_due(), and never waits.
  void ask(std::vector<SlotQuery> queries, Timestamp now);
  // Resets the interval, so that a new job is asked about soon.
  void hurry() { pause_ = shortest_pause; }
  std::vector<SlotQuery> take_answers(Timestamp now);

  // When to look for an answer, or to ask again.
  [[nodiscard]] Timestamp next_due() const;
  [[nodiscard]] bool is_awaiting() const { return worker_.is_pending(); }
  [[nodiscard]] const std::string& warning() const { return warning_; }

 private:
  static constexpr Seconds shortest_pause = 0.05;

  struct Answers {
    std::vector<SlotQuery> queries;
    std::string warning;
  };

  Worker<std::vector<SlotQuery>, Answers> worker_;
  Timestamp asked_at_ = 0;
  Timestamp looked_at_ = 0;
  Seconds pause_ = shortest_pause;
  std::string warning_;
};

}  // namespace crossjack
