#pragma once

#include <sys/resource.h>
#include <sys/time.h>
#include <sys/types.h>

#include <array>
#include <csignal>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/os/fd.h"

// Starting a command with all that it would have had from our caller, and ending as it did.

namespace crossjack {

// The kernel refused to run the command's program.
class CannotStart : public Error {
 public:
  CannotStart(const std::string& program, int error);

  // As a shell would: 127 if it was not found, and 126 otherwise.
  [[nodiscard]] int exit_status() const { return exit_status_; }

 private:
  int exit_status_;
};

// The command has not been tried, since there is no process or descriptor to spare for watching it. This
// process is as it was, and can still become the command.
class CannotWatch : public Error {
 public:
  using Error::Error;
};

// What our caller has set for the command, and we cannot keep while we watch it.
class CallersSettings {
 public:
  // Blocks all signals, stops the timers, stops ignoring SIGCHLD and raises the limit on open files.
  CallersSettings();
  void restore() const;

 private:
  sigset_t mask_{};
  sighandler_t on_child_;
  rlimit open_files_{};
  std::array<std::pair<decltype(ITIMER_REAL), itimerval>, 3> timers_{
      {{ITIMER_REAL, {}}, {ITIMER_VIRTUAL, {}}, {ITIMER_PROF, {}}}};
};

// A child that waits to become the command, with our caller's settings and our POSIX locks. The kernel kills
// it if we are killed.
class PendingCommand {
 public:
  // Throws CannotWatch.
  explicit PendingCommand(const std::vector<std::string>& arguments);

  [[nodiscard]] pid_t pid() const { return pid_; }

  // Returns when the command runs. Throws CannotStart.
  void start(bool new_session) const;

 private:
  std::string program_;
  Fd channel_;
  pid_t pid_ = 0;
};

// Replaces this process with the command. Throws CannotStart.
[[noreturn]] void become(const std::vector<std::string>& arguments);

// The signals that mean that a process has crashed, unless another has sent them.
inline constexpr std::array fault_signals{SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};

// Suffers what a blocked signal does by default: ends, or stops and returns when continued.
void take_signal(int signal);

// Ends this process as a wait status says: with the same code, or by the same signal.
[[noreturn]] void end_like(int wait_status);

}  // namespace crossjack
