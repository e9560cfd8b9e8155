#include "collect/command/signal_relay.h"

#include <poll.h>

#include <algorithm>
#include <array>
#include <bit>
#include <csignal>

#include "base/os/clock.h"
#include "base/os/process_files.h"
#include "collect/command/launch.h"
#include "collect/command/stop_follower.h"

namespace crossjack {
namespace {

// A scheduler signals a job's processes one by one, so a witness may get a signal some time after us.
constexpr Seconds wait_for_witnesses = 0.01;
constexpr Seconds wait_for_a_busy_sender = 0.1;
constexpr Seconds witnesses_memory = 1;

bool is_one_of(int signal, std::initializer_list<int> signals) {
  return std::find(signals.begin(), signals.end(), signal) != signals.end();
}

bool is_stop_signal(int signal) { return is_one_of(signal, {SIGTSTP, SIGTTIN, SIGTTOU}); }

void send_signal(pid_t pid, int signal, int code, void* value) {
  if (code == SI_QUEUE) {
    ::sigqueue(pid, signal, {.sival_ptr = value});
  } else {
    ::kill(pid, signal);
  }
}

void* value_of(const signalfd_siginfo& info) { return std::bit_cast<void*>(std::uintptr_t{info.ssi_ptr}); }

}  // namespace

SignalRelay::SignalRelay(Fd signals, pid_t command, const std::string& title, const JobControl& job_control)
    : signals_(std::move(signals)),
      command_(command),
      job_control_(job_control),
      in_group_({command, title, job_control.group() == JobControl::Group::shared}) {
  // The answers also say that they have closed their copies of our descriptors.
  if (in_group_.catch_up() && job_control.group() != JobControl::Group::shared)
    outside_group_.emplace(Witness::Duties{command, title, true, &in_group_}).catch_up();
  // Exec keeps pending signals. One that the command has pending as well still counts once.
  while (const auto info = next_signal())
    if (info->ssi_signo != SIGCHLD)
      send_signal(command_, static_cast<int>(info->ssi_signo), info->ssi_code, value_of(*info));
}

bool SignalRelay::has_witnesses() const { return in_group_ && (!outside_group_ || *outside_group_); }

std::vector<pid_t> SignalRelay::witnesses() const {
  return {in_group_.pid(), outside_group_ ? outside_group_->pid() : 0};
}

std::optional<signalfd_siginfo> SignalRelay::next_signal() const {
  signalfd_siginfo info{};
  if (::read(signals_.get(), &info, sizeof info) != sizeof info) return std::nullopt;
  return info;
}

void SignalRelay::read_signals() {
  while (const auto info = next_signal())
    add({static_cast<int>(info->ssi_signo), static_cast<pid_t>(info->ssi_pid)}, info->ssi_code,
        value_of(*info));
}

void SignalRelay::add(SentSignal signal, int code, void* value) {
  // These are about our own children, CPU time and writes, or a witness has woken us.
  if (code > 0 && is_one_of(signal.number, {SIGCHLD, SIGXCPU})) return;
  if (signal.sender == ::getpid()) return;
  for (const pid_t witness : witnesses())
    if (witness != 0 && signal.sender == witness) return;
  queue_.push_back({signal, code, value, who_is(signal.sender), uptime()});
}

// A sender that has already exited, as kill(1) soon does, counts as an outsider.
SignalRelay::Sender SignalRelay::who_is(pid_t pid) const {
  while (pid > 1 && pid != command_) {
    const auto stat = read_process_stat(Dir("/proc"), pid);
    if (stat && stat->parent == ::getpid()) return Sender::orphan;
    pid = stat ? stat->parent : 0;
  }
  return pid == command_ ? Sender::command : Sender::outsider;
}

bool SignalRelay::is_due(const Received& received) const {
  const Seconds age = uptime() - received.at;
  return age >= wait_for_a_busy_sender ||
         (age >= wait_for_witnesses && state_of_process(received.signal.sender) != 'R');
}

// The kernel discards a pending stop signal when SIGCONT comes, and the reverse. So a witness that got the
// later of such a pair may have lost the earlier. Passing the earlier on would then undo the later for the
// command.
bool SignalRelay::may_have_missed(const Witness& witness, int signal) const {
  return std::ranges::any_of(queue_, [&](const Received& later) {
    const int next = later.signal.number;
    const bool discards =
        signal == SIGCONT ? is_stop_signal(next) : next == SIGCONT && is_stop_signal(signal);
    return discards && witness.has_seen(later.signal);
  });
}

void SignalRelay::pass_on(const Received& received) {
  const int number = received.signal.number;
  // Repeats of an ordinary signal merge while it is pending, so a witness may have counted more than we.
  const bool is_last = number < SIGRTMIN && std::ranges::none_of(queue_, [&](const Received& later) {
                         return later.signal == received.signal;
                       });
  const bool from_terminal =
      received.code == SI_KERNEL && is_one_of(number, {SIGINT, SIGQUIT, SIGTSTP, SIGTTIN, SIGTTOU, SIGWINCH});
  const auto reached = [&](Witness& witness) {
    return witness.take(received.signal, is_last) || may_have_missed(witness, number);
  };
  const bool to_group = reached(in_group_) || from_terminal;
  const bool to_each = outside_group_ && reached(*outside_group_);
  if (number == SIGCONT) job_control_.pass_terminal_on();

  if (to_each) return;
  if (to_group) {
    // There is no such group unless we or the command have made it.
    if (::getpgrp() == ::getpid() && !command_has_ended_) ::kill(-command_, number);
  } else if (received.sender == Sender::outsider) {
    if (!command_has_ended_) send_signal(command_, number, received.code, received.value);
  } else if (received.sender == Sender::command && ::getppid() > 0 &&
             std::ranges::count(fault_signals, number) == 0) {
    send_signal(::getppid(), number, received.code, received.value);
  }
}

void SignalRelay::pass_on_queue(bool all) {
  std::size_t due = 0;
  while (due < queue_.size() && (all || is_due(queue_[due]))) ++due;
  if (due == 0) return;
  // A witness that has stopped the command in our absence has done so by now, so our SIGCONT comes after.
  in_group_.catch_up();
  if (outside_group_) outside_group_->catch_up();
  read_signals();
  for (; due > 0; --due) {
    const Received received = queue_.front();
    queue_.pop_front();
    pass_on(received);
  }
}

void SignalRelay::attend(Seconds duration) {
  std::array waiting{pollfd{signals_.get(), POLLIN, 0}, pollfd{in_group_.descriptor(), POLLIN, 0},
                     pollfd{outside_group_ ? outside_group_->descriptor() : -1, POLLIN, 0}};
  const Seconds longest = queue_.empty() ? duration : std::min(duration, wait_for_witnesses / 2);
  ::poll(waiting.data(), waiting.size(), static_cast<int>(std::max(0.0, longest) * 1000) + 1);
  const bool was_idle = queue_.empty();
  read_signals();
  for (Witness* witness : {&in_group_, outside_group_ ? &*outside_group_ : nullptr}) {
    if (witness == nullptr) continue;
    if (was_idle) witness->forget_before(uptime() - witnesses_memory);
    witness->receive();
  }
  pass_on_queue(false);
}

void SignalRelay::stop_like_command(int signal) {
  Witness& follower = outside_group_ ? *outside_group_ : in_group_;
  // Stopping would discard a SIGCONT that has just come.
  if (sigset_t pending; ::sigpending(&pending) == 0 && sigismember(&pending, SIGCONT) == 1) return;
  // Whoever sent SIGSTOP may continue the command alone, and only a witness would see that.
  if (!follower && signal == SIGSTOP) return;
  follower.announce_stop();
  take_signal(signal);
  follower.catch_up();
}

void SignalRelay::finish() {
  command_has_ended_ = true;
  read_signals();
  pass_on_queue(true);
}

}  // namespace crossjack
