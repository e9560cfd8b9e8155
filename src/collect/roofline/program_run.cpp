#include "collect/roofline/program_run.h"

#include <sys/resource.h>
#include <sys/wait.h>

#include <chrono>
#include <csignal>

#include "base/os/clock.h"
#include "collect/command/child.h"

namespace crossjack::roofline {
namespace {

Seconds childrens_cpu_seconds() {
  rusage usage{};
  ::getrusage(RUSAGE_CHILDREN, &usage);
  return static_cast<double>(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
         static_cast<double>(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * 1e-6;
}

// Helpers such as those of Python's multiprocessing end just after the command, and only then are their CPU
// time and their counts known.
void await_orphans(Seconds timeout) {
  const Seconds deadline = uptime() + timeout;
  for (pid_t ended = 0; (ended = ::waitpid(-1, nullptr, WNOHANG)) >= 0 && uptime() < deadline;)
    if (ended == 0) std::this_thread::sleep_for(std::chrono::milliseconds(10));
}

}  // namespace

ProgramRun run_marked(const std::vector<std::string>& command, const std::string& socket_path,
                      std::function<Counts()> counts_so_far, const std::function<void(Seconds)>& meanwhile,
                      Seconds timeout) {
  sigset_t mask;
  ::sigprocmask(SIG_BLOCK, nullptr, &mask);
  MarkListener listener(socket_path);
  const Seconds cpu_before = childrens_cpu_seconds();
  const Seconds began = uptime();
  // The command may run a second time, and must find the same descriptors then.
  std::optional<ChildCommand> child(std::in_place, command, ChildCommand::Needs{.all = true});
  listener.start(std::move(counts_so_far));
  std::optional<int> status;
  while (!(status = child->attend(0.1))) meanwhile(uptime() - began);
  ProgramRun run{*status, uptime() - began, 0, listener.finish()};
  child.reset();
  ::sigprocmask(SIG_SETMASK, &mask, nullptr);
  if (run.wait_status == 0) await_orphans(timeout);
  run.cpu_seconds = childrens_cpu_seconds() - cpu_before;
  return run;
}

std::string how_it_ended(int wait_status) {
  return WIFSIGNALED(wait_status) ? fmt::format("by signal {}", WTERMSIG(wait_status))
                                  : fmt::format("with status {}", WEXITSTATUS(wait_status));
}

}  // namespace crossjack::roofline
