#include "collect/command/launch.h"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <cstdio>

#include "base/os/host.h"
#include "base/os/signals.h"
#include "base/os/subprocess.h"

namespace crossjack {
namespace {

std::string why_it_cannot_start(const std::string& program, int error) {
  if (error != ENOENT) return errno_text(error);
  return program.find('/') != std::string::npos && ::access(program.c_str(), F_OK) == 0
             ? "its interpreter is missing; check its first line, also for a Windows line end"
             : "no such program; check its name and PATH";
}

// With fewer, files of /proc would seem to be missing, and the figures would be wrong.
bool has_spare_descriptors() {
  std::array<Fd, 12> spare;
  for (Fd& each : spare) each = Fd(::open("/", O_PATH | O_CLOEXEC));
  return static_cast<bool>(spare.back());
}

// POSIX locks belong to a table of descriptors. So the child keeps ours, and we go on with a copy, unless a
// container forbids that. Not posix_spawn: a child that shares our memory would report our size as its peak.
pid_t fork_leaving_locks() {
  if (::unshare(CLONE_FILES) != 0) return ::fork();
  const auto child = static_cast<pid_t>(::syscall(SYS_clone, CLONE_FILES | SIGCHLD, 0L, 0L, 0L, 0L));
  if (child <= 0 || ::unshare(CLONE_FILES) == 0) return child;
  ::kill(child, SIGKILL);
  ::waitpid(child, nullptr, 0);
  return ::fork();
}

}  // namespace

CannotStart::CannotStart(const std::string& program, int error)
    : Error("cannot run '{}': {}", program, why_it_cannot_start(program, error)),
      exit_status_(error == ENOENT ? 127 : 126) {}

CallersSettings::CallersSettings() : on_child_(::signal(SIGCHLD, SIG_DFL)) {
  const itimerval off{};
  for (auto& [kind, timer] : timers_) ::setitimer(kind, &off, &timer);
  mask_ = change_signal_mask(SIG_BLOCK, all_signals());
  ::getrlimit(RLIMIT_NOFILE, &open_files_);
  raise_file_limit();
}

void CallersSettings::restore() const {
  ::setrlimit(RLIMIT_NOFILE, &open_files_);
  ::signal(SIGCHLD, on_child_);
  for (const auto& [kind, timer] : timers_) ::setitimer(kind, &timer, nullptr);
  change_signal_mask(SIG_SETMASK, mask_);
}

PendingCommand::PendingCommand(const std::vector<std::string>& arguments) : program_(arguments.front()) {
  const auto argv = null_terminated(arguments);
  const CallersSettings callers;
  const auto give_up = [&](const char* what) {
    const int error = errno;
    callers.restore();
    return CannotWatch("there is no {} to spare ({})", what, errno_text(error));
  };
  std::array<int, 2> ends{};
  if (!has_spare_descriptors() || ::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw give_up("descriptor");
  channel_ = Fd(ends[0]);
  const Fd childs_end(ends[1]);
  const pid_t parent = ::getpid();
  pid_ = fork_leaving_locks();
  if (pid_ < 0) throw give_up("process");
  if (pid_ > 0) return;

  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  bool new_session = false;
  if (::getppid() != parent || ::recv(childs_end.get(), &new_session, sizeof new_session, 0) <= 0)
    ::_exit(126);
  if (new_session) ::setsid();
  callers.restore();
  ::execvp(argv[0], argv.data());
  const int error = errno;
  ::send(childs_end.get(), &error, sizeof error, MSG_NOSIGNAL);
  ::_exit(127);
}

void PendingCommand::start(bool new_session) const {
  constexpr int milliseconds_between_checks = 50;
  ::send(channel_.get(), &new_session, sizeof new_session, MSG_NOSIGNAL);
  // Its end closes on exec. Ctrl-Z can stop it before that, and then our caller must hear of it.
  for (pollfd answer{channel_.get(), POLLIN, 0}; ::poll(&answer, 1, milliseconds_between_checks) <= 0;) {
    siginfo_t stop{};
    if (::waitid(P_PID, static_cast<id_t>(pid_), &stop, WSTOPPED | WNOHANG | WNOWAIT) == 0 &&
        stop.si_pid != 0)
      return;
  }
  if (int error = 0; ::recv(channel_.get(), &error, sizeof error, 0) > 0) {
    ::waitpid(pid_, nullptr, 0);
    throw CannotStart(program_, error);
  }
}

void become(const std::vector<std::string>& arguments) {
  ::execvp(arguments.front().c_str(), null_terminated(arguments).data());
  throw CannotStart(arguments.front(), errno);
}

void take_signal(int signal) {
  const sighandler_t before = ::signal(signal, SIG_DFL);
  ::raise(signal);
  change_signal_mask(SIG_UNBLOCK, signal_set({signal}));
  change_signal_mask(SIG_BLOCK, signal_set({signal}));
  ::signal(signal, before);
}

void end_like(int wait_status) {
  std::fflush(nullptr);
  if (WIFEXITED(wait_status)) ::_exit(WEXITSTATUS(wait_status));
  const rlimit no_core{0, 0};  // Ours would overwrite the command's.
  ::setrlimit(RLIMIT_CORE, &no_core);
  ::prctl(PR_SET_DUMPABLE, 0);
  take_signal(WTERMSIG(wait_status));
  ::_exit(128 + WTERMSIG(wait_status));
}

}  // namespace crossjack
