#pragma once

#include <sys/types.h>

#include "base/os/fd.h"

namespace crossjack {

// The command's process group, and its turn at the terminal.
//
// Where our caller has made us the leader of a group, the command expects to be one: `kill -- -$$` and
// timeout(1) count on it. So it gets a group of its own, unless others may share ours, as in a pipeline.
class JobControl {
 public:
  enum class Group {
    shared,
    own,          // A shell started us as a job. Whenever it gives us the terminal, we pass that on.
    own_session,  // We lead a session that has no terminal, as under HTCondor or systemd.
  };

  // Decides by our group, terminal and output.
  JobControl();
  JobControl(const JobControl&) = delete;
  JobControl& operator=(const JobControl&) = delete;
  // Takes the terminal back.
  ~JobControl();

  [[nodiscard]] Group group() const { return group_; }

  // Before the command starts. For a new session, the command must call setsid() itself.
  void place(pid_t command);

  // If the terminal is ours, gives it to the command's group and returns true.
  bool pass_terminal_on() const;

 private:
  Fd terminal_;
  Group group_ = Group::shared;
  pid_t command_ = 0;  // Once it has a group of its own in our session.
};

}  // namespace crossjack
