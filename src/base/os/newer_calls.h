#pragma once

#include <sys/syscall.h>
#include <unistd.h>

#include "base/os/fd.h"

// System calls that Enterprise Linux 8's C library has no function for.

namespace crossjack {

inline pid_t thread_id() { return static_cast<pid_t>(::syscall(SYS_gettid)); }

// It becomes readable when the process ends. None before Linux 5.3.
inline Fd open_process(pid_t pid) {
  constexpr long pidfd_open = 434;  // On x86-64, Arm and POWER alike; older headers lack it.
  return Fd(static_cast<int>(::syscall(pidfd_open, pid, 0)));
}

}  // namespace crossjack
