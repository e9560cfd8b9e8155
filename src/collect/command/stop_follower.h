#pragma once

#include <sys/types.h>

#include "base/os/dir.h"

namespace crossjack {

// The letter of /proc/PID/stat, such as 'T' for stopped, or '?' if there is no such process.
char state_of_process(pid_t pid);

// Keeps a command and its parent both stopped or both running, from a third process. The kernel tells only a
// process's own parent of a stop, so this one must look.
class StopFollower {
 public:
  // If the group's witness, where there is one, stops with the parent, so does the command's whole group.
  StopFollower(pid_t parent, pid_t command, pid_t group_witness);

  // The parent is running, and has just seen the command stopped or not.
  void restart(bool command_is_stopped);

  void look();

 private:
  enum class Phase { running, stop_sent, both_stopped };

  void stop(pid_t target);

  pid_t parent_;
  pid_t command_;
  pid_t group_witness_;
  // Open files stay with their processes, even if the pids are used again.
  KernelFile parent_stat_;
  KernelFile command_stat_;
  Phase phase_ = Phase::running;
  bool group_is_stopped_ = false;
};

}  // namespace crossjack
