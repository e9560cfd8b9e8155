#include "programs/wrap/wrapper.h"

#include <poll.h>
#include <sys/wait.h>

#include "base/os/host.h"
#include "base/os/log.h"
#include "base/os/newer_calls.h"
#include "base/os/signals.h"
#include "collect/command/child.h"
#include "collect/command/descriptors.h"
#include "programs/wrap/monitor.h"

namespace crossjack::chirp {
namespace {

// HTCondor sends a core file back only if its name has no pid, or the one that it knows.
void rename_core_file(pid_t job) {
  ::rename(fmt::format("core.{}", job).c_str(), fmt::format("core.{}", ::getpid()).c_str());
}

[[noreturn]] void stay_as_parent(const WrapOptions& options, Sandbox sandbox) {
  Monitor monitor(options, std::move(sandbox));
  std::optional<ChildCommand> job(std::in_place, options.command,
                                  ChildCommand::Needs{.standard_error = options.verbose});
  job->outlast_faults();
  std::optional<int> status;
  // An exception that got out of here would have the job run twice.
  [&]() noexcept {
    monitor.leave_out(job->helpers());
    monitor.follow([&](Seconds timeout) { return (status = job->attend(timeout)).has_value(); });
    if (WCOREDUMP(status.value_or(0))) rename_core_file(job->pid());
    monitor.finish(status);
    job.reset();
  }();
  end_like(status.value_or(0));
}

// The monitor is no child of the job's, hears none of its signals, and keeps none of its files open.
void leave_monitor_behind(const WrapOptions& options, Sandbox sandbox) {
  const pid_t job = ::getpid();
  const Fd end = open_process(job);
  if (!end) throw Error("--exec needs Linux 5.3");
  if (const pid_t middle = ::fork(); middle != 0) {
    if (middle > 0) ::waitpid(middle, nullptr, 0);
    return;
  }
  change_signal_mask(SIG_BLOCK, all_signals());
  ::setsid();
  close_descriptors_if(
      [&](int open) { return open != end.get() && (open != STDERR_FILENO || !options.verbose); });
  if (::fork() != 0) ::_exit(0);
  [&]() noexcept {
    Monitor monitor(options, std::move(sandbox), job);
    pollfd waiting{end.get(), POLLIN, 0};
    monitor.follow(
        [&](Seconds timeout) { return ::poll(&waiting, 1, static_cast<int>(timeout * 1000)) > 0; });
    monitor.finish(std::nullopt);
  }();
  ::_exit(0);
}

// Returns only if the job is still to be started.
void measure(const WrapOptions& options, std::optional<Sandbox>& sandbox) {
  try {
    sandbox = greet_starter(options.command);
    if (!options.exec) stay_as_parent(options, *sandbox);
    leave_monitor_behind(options, *sandbox);
  } catch (const CannotStart&) {
    throw;
  } catch (const std::exception& error) {
    if (!environment("_CONDOR_JOB_AD")) {
      log("this is no HTCondor job, so it runs unmeasured; try `crossjack run -- COMMAND`");
    } else if (options.verbose) {
      log("the job runs unmeasured: {}", error.what());
    }
  }
}

}  // namespace

void wrap(WrapOptions options) {
  // HTCondor looks for a job's program in the sandbox, and sets no PATH.
  if (std::string& program = options.command.front(); environment("_CONDOR_JOB_AD") &&
                                                      program.find('/') == std::string::npos &&
                                                      ::access(program.c_str(), X_OK) == 0 && !Dir(program))
    program.insert(0, "./");
  reserve_standard_streams();
  std::optional<Sandbox> sandbox;
  try {
    measure(options, sandbox);
    discard_signal(SIGCHLD);  // If our caller has blocked it, the job would find one pending for our child.
    become(options.command);
  } catch (const CannotStart& error) {
    if (sandbox) publish_failure_to_start(*sandbox, error.what());
    throw;
  }
}

}  // namespace crossjack::chirp
