#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <thread>
#include <vector>

#include "base/os/kernel_events.h"
#include "collect/cpu_budget.h"
#include "collect/kernel/cgroup.h"
#include "schedulers/step_layout.h"

namespace crossjack {

// A cgroup's open files. Any thread may read them; opening or closing some takes the lock.
struct SharedProbe {
  explicit SharedProbe(Disks& disks) : probe(&disks) {}

  std::shared_mutex mutex;
  CgroupProbe probe;
};

// The counters of a step and its job, just after a sign that the step's work may have ended.
struct EndReading {
  Sample job;
  Sample step;
};

// Takes the kernel's events as they come, and reads a step's counters at once when one may mean its end.
// The sampling thread can be late for that: while a scheduler starts many jobs, listing or opening anything
// in their cgroups waits for the kernel's locks, for up to seconds. Reading files that are open does not.
class EndCatcher {
 public:
  struct Step {
    std::shared_ptr<SharedProbe> job;
    std::shared_ptr<SharedProbe> step;
    const StepLayout* layout;
    CpuBudget budget{0.005, 0.25};  // On v1, a user can fake the signs.
  };

  using Handler = std::function<void(const KernelEvents::Event&, const EndReading*)>;

  explicit EndCatcher(const KernelEvents& events);
  EndCatcher(const EndCatcher&) = delete;
  EndCatcher& operator=(const EndCatcher&) = delete;
  ~EndCatcher();

  // Starts its thread. Until then, events wait in the kernel for drain().
  void start();
  // Takes this watch's events for the step's, for as long as the caller keeps the step.
  void follow(int watch, const std::shared_ptr<Step>& step);

  // Hands over the waiting events, each with any reading that it led to. False if some were dropped.
  bool drain(const Handler& handle);
  // Readable when events are waiting.
  [[nodiscard]] int descriptor() const {
    return thread_.joinable() ? has_events_.get() : events_.descriptor();
  }

 private:
  struct Waiting {
    KernelEvents::Event event;
    std::string name;  // A copy, since the event's name points into a buffer.
    std::shared_ptr<const EndReading> reading;
  };

  void run();
  void collect();
  static std::shared_ptr<const EndReading> read_end(Step& step);

  const KernelEvents& events_;
  Fd has_events_;
  Fd stop_;
  std::mutex mutex_;
  std::map<int, std::weak_ptr<Step>> steps_;
  std::vector<Waiting> waiting_;
  bool none_lost_ = true;
  std::thread thread_;
};

}  // namespace crossjack
