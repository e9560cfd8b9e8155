#pragma once

#include <sys/signalfd.h>

#include <csignal>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "collect/command/job_control.h"
#include "collect/command/witness.h"

namespace crossjack {

// Sends each signal that we get to where it would have gone without us:
//
//   sent to                              goes to
//   our pid, by the command's processes  our parent, whom they take us for
//   our pid, by anyone else              the command
//   our process group                    the command's group, if that is another
//   each process of the job              nowhere, since the command has its own
class SignalRelay {
 public:
  // `signals` is a signalfd. The command must not have started yet.
  SignalRelay(Fd signals, pid_t command, const std::string& title, const JobControl& job_control);

  // Without them, the command must stay in our group.
  [[nodiscard]] bool has_witnesses() const;
  [[nodiscard]] std::vector<pid_t> witnesses() const;

  // Waits at most so long for signals, SIGCHLD among them, and passes on those that are due.
  void attend(Seconds duration);
  // Of a signal that came another way than through the signalfd.
  void add(SentSignal signal, int code = SI_USER, void* value = nullptr);
  [[nodiscard]] bool is_idle() const { return queue_.empty(); }

  // Stops as the command has, by that signal, and returns when either of us is continued.
  void stop_like_command(int signal);
  // Once the command has ended, only what it sent to its parent has anywhere to go.
  void finish();

 private:
  enum class Sender { outsider, command, orphan };
  struct Received {
    SentSignal signal;
    int code;
    void* value;
    Sender sender;
    Seconds at;
  };

  std::optional<signalfd_siginfo> next_signal() const;
  void read_signals();
  [[nodiscard]] Sender who_is(pid_t pid) const;
  [[nodiscard]] bool is_due(const Received& received) const;
  [[nodiscard]] bool may_have_missed(const Witness& witness, int signal) const;
  void pass_on(const Received& received);
  void pass_on_queue(bool all);

  Fd signals_;
  pid_t command_;
  const JobControl& job_control_;
  Witness in_group_;
  std::optional<Witness> outside_group_;
  std::deque<Received> queue_;
  bool command_has_ended_ = false;
};

}  // namespace crossjack
