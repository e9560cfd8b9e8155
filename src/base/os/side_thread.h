#pragma once

#include <functional>
#include <memory>

#include "base/units.h"

namespace crossjack {

// Runs calls that the kernel may block without end, so that the caller need not.
class SideThread {
 public:
  SideThread() = default;
  SideThread(const SideThread&) = delete;
  SideThread& operator=(const SideThread&) = delete;
  ~SideThread();

  // Whether the work finished in time. If not, it goes on alone and the next call gets a new thread,
  // so the work must own everything that it touches.
  bool run(std::function<void()> work, Seconds timeout);

 private:
  struct Shared;
  void release();

  std::shared_ptr<Shared> shared_;
};

}  // namespace crossjack
