#pragma once

#include <sys/types.h>

#include <functional>
#include <map>
#include <string>

#include "base/os/fd.h"
#include "collect/cpu_budget.h"

// The TaskEpilog's way to have a sample taken before Slurm removes the cgroup. The hook connects and the
// agent hangs up when it is done; nothing else passes between them.

namespace crossjack {

// `configured` if it is set, and otherwise a path named after the host.
std::string hook_socket_path(const std::string& configured);

// Waits 200 ms at most, and gives up silently.
void ask_for_sample(const std::string& socket_path);

class HookListener {
 public:
  // If it cannot listen it says so, and then does nothing.
  explicit HookListener(std::string path);
  HookListener(const HookListener&) = delete;
  HookListener& operator=(const HookListener&) = delete;
  ~HookListener();

  // Answers a bounded number of waiting callers, whose pids the kernel vouches for.
  // A user whose calls take too much of our time is hung up on, so that others are still served.
  void serve(const std::function<void(pid_t)>& sample);

  [[nodiscard]] int descriptor() const { return socket_.get(); }

 private:
  std::string path_;
  Fd socket_;
  std::map<uid_t, CpuBudget> budgets_;
};

}  // namespace crossjack
