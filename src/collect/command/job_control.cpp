#include "collect/command/job_control.h"

#include <fcntl.h>
#include <sys/stat.h>

namespace crossjack {
namespace {

// ksh makes its pipelines of sockets.
bool may_feed_a_pipeline(int stream) {
  struct stat status {};
  return ::fstat(stream, &status) == 0 && (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode));
}

}  // namespace

JobControl::JobControl() {
  if (::getpgrp() != ::getpid()) return;
  terminal_ = Fd(::open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  if (::getsid(0) == ::getpid()) {
    if (!terminal_) group_ = Group::own_session;
  } else if (terminal_ && !may_feed_a_pipeline(STDOUT_FILENO) && !may_feed_a_pipeline(STDERR_FILENO)) {
    group_ = Group::own;
  }
}

// SIGTTOU is blocked, so this works from the background.
JobControl::~JobControl() {
  if (command_ != 0 && ::tcgetpgrp(terminal_.get()) == command_) ::tcsetpgrp(terminal_.get(), ::getpgrp());
}

void JobControl::place(pid_t command) {
  if (group_ != Group::own || ::setpgid(command, command) != 0) return;
  command_ = command;
  pass_terminal_on();
}

bool JobControl::pass_terminal_on() const {
  return command_ != 0 && ::tcgetpgrp(terminal_.get()) == ::getpgrp() &&
         ::tcsetpgrp(terminal_.get(), command_) == 0;
}

}  // namespace crossjack
