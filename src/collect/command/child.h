#pragma once

#include <sys/types.h>

#include <csignal>
#include <optional>
#include <string>
#include <vector>

#include "base/units.h"
#include "collect/command/launch.h"
#include "collect/command/signal_relay.h"

namespace crossjack {

// A command that runs as our child, so that we can count what it uses and report before our caller goes on.
// To that caller, our pid behaves as the command's would; docs/users/run.md lists the exceptions. Its orphans
// become our children. From its start on, signals are blocked in this process.
class ChildCommand {
 public:
  // What this process still needs of the descriptors that it has inherited.
  struct Needs {
    bool all = false;
    bool standard_error = true;
    std::vector<std::string> paths;  // Files that it will write, which may be such as /dev/stdout.
  };

  // No other thread may be running, and reserve_standard_streams() must have come before any file was
  // opened. Throws CannotStart or CannotWatch.
  ChildCommand(const std::vector<std::string>& arguments, const Needs& needs);
  ChildCommand(const ChildCommand&) = delete;
  ChildCommand& operator=(const ChildCommand&) = delete;
  ~ChildCommand();

  [[nodiscard]] pid_t pid() const { return pid_; }
  // Our other children, which are no part of the command.
  [[nodiscard]] std::vector<pid_t> helpers() const { return relay_->witnesses(); }

  // Passes signals on and waits for children. Returns early, with its wait status, if the command ends.
  std::optional<int> attend(Seconds duration);

  // From now on, a crash of this process costs only its own work: it still attends to the command, and ends
  // as that does.
  void outlast_faults();

 private:
  void handle_faults();
  static void on_fault(int signal, siginfo_t* info, void* context);
  void reap();

  std::optional<JobControl> job_control_;
  std::optional<SignalRelay> relay_;
  pid_t pid_ = 0;
  std::optional<int> status_;
  bool outlasts_faults_ = false;
};

}  // namespace crossjack
