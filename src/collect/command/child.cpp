#include "collect/command/child.h"

#include <sys/prctl.h>
#include <sys/wait.h>

#include <atomic>

#include "base/os/clock.h"
#include "base/os/newer_calls.h"
#include "base/os/signals.h"
#include "base/text.h"
#include "collect/command/descriptors.h"

namespace crossjack {
namespace {

ChildCommand* attended_command = nullptr;
std::array<struct sigaction, fault_signals.size()> earlier_fault_actions;
// For each fault signal, one more than the pid that has sent it, until that is passed on.
std::array<std::atomic<pid_t>, NSIG> fault_senders;

}  // namespace

ChildCommand::ChildCommand(const std::vector<std::string>& arguments, const Needs& needs) {
  const PendingCommand command(arguments);
  pid_ = command.pid();
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);

  const sigset_t all = all_signals();
  JobControl& job_control = job_control_.emplace();
  relay_.emplace(Fd(::signalfd(-1, &all, SFD_CLOEXEC | SFD_NONBLOCK)), pid_, join(arguments, " "),
                 job_control);
  if (relay_->has_witnesses()) job_control.place(pid_);
  // Closing a file would free a POSIX lock that the command could not be given.
  close_descriptors_if([&](int descriptor) {
    return !needs.all && descriptor != STDERR_FILENO && is_inherited_descriptor(descriptor) &&
           !is_descriptor_of(descriptor, needs.paths) && !has_posix_lock(descriptor);
  });
  command.start(relay_->has_witnesses() && job_control.group() == JobControl::Group::own_session);
  if (!needs.all && !needs.standard_error) close_descriptor(STDERR_FILENO);
  handle_faults();
}

// A fault of our own would end us at once if its signal were blocked, so these come through a handler.
void ChildCommand::handle_faults() {
  static std::array<char, 1 << 16> spare_stack;
  const stack_t stack{spare_stack.data(), 0, spare_stack.size()};
  ::sigaltstack(&stack, nullptr);
  attended_command = this;
  struct sigaction action {};
  action.sa_flags = SA_ONSTACK | SA_SIGINFO | SA_RESTART;
  action.sa_sigaction = on_fault;
  for (std::size_t i = 0; i < fault_signals.size(); ++i) {
    ::sigaction(fault_signals[i], &action, &earlier_fault_actions[i]);
    change_signal_mask(SIG_UNBLOCK, signal_set({fault_signals[i]}));
  }
}

ChildCommand::~ChildCommand() {
  for (std::size_t i = 0; i < fault_signals.size(); ++i)
    ::sigaction(fault_signals[i], &earlier_fault_actions[i], nullptr);
  attended_command = nullptr;
}

// A fault signal from an outsider is passed on to the command. One that the command sends to its parent is
// treated as our own crash, so that it does not reach our caller.
void ChildCommand::on_fault(int signal, siginfo_t* info, void* /*context*/) {
  ChildCommand& command = *attended_command;
  if (info->si_code <= 0 && info->si_pid != ::getpid() && info->si_pid != command.pid_) {
    fault_senders[static_cast<std::size_t>(signal)] = info->si_pid + 1;
    ::kill(::getpid(), SIGCHLD);  // That wakes attend().
    return;
  }
  if (!command.outlasts_faults_) return take_signal(signal);
  while (thread_id() != ::getpid()) ::pause();  // To the others, this thread merely hangs.
  while (true)
    if (const auto status = command.attend(hour)) end_like(*status);
}

void ChildCommand::outlast_faults() { outlasts_faults_ = true; }

void ChildCommand::reap() {
  int status = 0;
  // A stop can wait until the signals have been passed on, since SIGCONT may be among them.
  for (pid_t child = 0;
       (child = ::waitpid(-1, &status, WNOHANG | (relay_->is_idle() ? WUNTRACED : 0))) > 0;) {
    if (child != pid_) continue;
    if (!WIFSTOPPED(status)) {
      status_ = status;
      relay_->finish();
    } else if (const int signal = WSTOPSIG(status);
               (signal == SIGTTIN || signal == SIGTTOU) && job_control_->pass_terminal_on()) {
      ::kill(-pid_, SIGCONT);
    } else {
      return relay_->stop_like_command(signal);  // A shell gives its prompt back only when we stop too.
    }
  }
}

std::optional<int> ChildCommand::attend(Seconds duration) {
  // bash's `fg` gives the terminal to a running job without a signal, so we must look.
  constexpr Seconds between_looks_at_terminal = 0.1;
  const Seconds longest = job_control_->group() == JobControl::Group::own ? between_looks_at_terminal : hour;
  const Seconds deadline = uptime() + duration;
  while (!status_ && uptime() < deadline) {
    relay_->attend(std::min(deadline - uptime(), longest));
    for (const int signal : fault_signals)
      if (const pid_t sender = fault_senders[static_cast<std::size_t>(signal)].exchange(0); sender != 0)
        relay_->add({signal, sender - 1});
    // Those of its group that have tried the terminal meanwhile are stopped.
    if (relay_->is_idle() && job_control_->pass_terminal_on()) ::kill(-pid_, SIGCONT);
    reap();
  }
  return status_;
}

}  // namespace crossjack
