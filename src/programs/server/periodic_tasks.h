#pragma once

#include <list>
#include <vector>

#include "base/os/threads.h"
#include "programs/server/health.h"

namespace crossjack {

// The server's recurring work, each on a thread of its own until this is destroyed.
class PeriodicTasks {
 public:
  struct Task {
    const char* what;  // As in "cannot ...".
    Seconds period;
    const char* link = nullptr;  // If it has one, each outcome is noted as that link's health.
    Figure retry;                // After a failure, in place of the period.
  };

  explicit PeriodicTasks(Health& health) : health_(health) {}
  ~PeriodicTasks();

  // Does the work now, and then once in each period. A failure is logged.
  void add(Task task, Periodic::Body work);

 private:
  Health& health_;
  std::vector<const char*> links_;
  std::list<Periodic> threads_;
};

}  // namespace crossjack
