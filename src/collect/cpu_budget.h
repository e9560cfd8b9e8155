#pragma once

#include <algorithm>

#include "base/units.h"

namespace crossjack {

// Bounds the share of our time that something optional may take.
class CpuBudget {
 public:
  CpuBudget(double share, Seconds burst) : share_(share), burst_(burst) {}

  // From when there is time left again.
  [[nodiscard]] Timestamp available_at() const { return repaid_at_ - burst_ / share_; }
  void spend(Seconds cost, Timestamp now) { repaid_at_ = std::max(repaid_at_, now) + cost / share_; }

 private:
  double share_;
  Seconds burst_;
  Timestamp repaid_at_ = 0;
};

// A job is sampled every `shortest` at first, and less often as it ages.
constexpr Seconds sampling_interval(Seconds age, Seconds shortest, Seconds longest) {
  return std::min(std::max(age / 8, shortest), longest);
}

}  // namespace crossjack
