#pragma once

#include <functional>
#include <memory>
#include <mutex>

#include "base/units.h"

namespace crossjack {

// Does work again and again on a thread of its own. The work may hang, so nobody ever joins that thread,
// and the work must own everything that it touches.
class Background {
 public:
  // With a period it starts at once; without, it works only when it is woken.
  explicit Background(std::function<void()> work, Figure period = std::nullopt);
  Background(const Background&) = delete;
  Background& operator=(const Background&) = delete;
  // Waits a moment for the work to end and be destroyed.
  ~Background();

  void wake();

 private:
  struct State;
  std::shared_ptr<State> state_;
};

// A value that several threads use.
template <class Value>
class Guarded {
 public:
  template <class Use>
  auto with(Use use) {
    const std::scoped_lock lock(mutex_);
    return use(value_);
  }

 private:
  std::mutex mutex_;
  Value value_{};
};

}  // namespace crossjack
