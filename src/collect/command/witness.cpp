#include "collect/command/witness.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>

#include "base/os/clock.h"
#include "base/os/signals.h"
#include "collect/command/descriptors.h"
#include "collect/command/process_title.h"
#include "collect/command/stop_follower.h"

namespace crossjack {
namespace {

// We send these. The witness sends a SentSignal for each that it gets, and an empty one to answer catch_up.
enum class WitnessRequest : char { catch_up, stopping };

void tell_of_signals(const Fd& signals, int channel) {
  for (signalfd_siginfo info{}; ::read(signals.get(), &info, sizeof info) == sizeof info;) {
    const SentSignal signal{static_cast<int>(info.ssi_signo), static_cast<pid_t>(info.ssi_pid)};
    ::send(channel, &signal, sizeof signal, MSG_NOSIGNAL);
  }
}

[[noreturn]] void bear_witness(const Witness::Duties& duties, pid_t parent, int channel) noexcept {
  constexpr int milliseconds_between_looks = 100;
  Witness* const inner = duties.in_our_group;
  const sigset_t all = all_signals();
  change_signal_mask(SIG_BLOCK, all);
  ::prctl(PR_SET_PDEATHSIG, SIGCONT);  // Even if it is stopped, it must see the channel close.
  if (inner != nullptr) ::setpgid(0, 0);
  close_descriptors_if([&](int open) { return open != channel && (!inner || open != inner->descriptor()); });
  // `killall crossjack` must not find it, or that signal would seem to have reached the command too.
  set_process_title("signal witness", duties.title);
  const Fd signals(::signalfd(-1, &all, SFD_NONBLOCK));
  StopFollower stops(parent, duties.command, inner != nullptr ? inner->pid() : 0);

  while (signals) {
    std::array waiting{pollfd{channel, POLLIN, 0}, pollfd{signals.get(), POLLIN, 0}};
    if (::poll(waiting.data(), waiting.size(), duties.follows_stops ? milliseconds_between_looks : -1) == 0)
      stops.look();
    WitnessRequest request{};
    const bool is_asked = waiting[0].revents != 0;
    if (is_asked && ::recv(channel, &request, sizeof request, 0) <= 0) {
      // Our parent has been killed. If the other witness has too, it was the whole group.
      if (inner != nullptr && !inner->catch_up()) ::kill(-duties.command, SIGKILL);
      break;
    }
    tell_of_signals(signals, channel);
    if (!is_asked) continue;
    stops.restart(request == WitnessRequest::stopping);
    if (const SentSignal end; request == WitnessRequest::catch_up)
      ::send(channel, &end, sizeof end, MSG_NOSIGNAL);
  }
  ::_exit(0);
}

}  // namespace

Witness::Witness(const Duties& duties) {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) return;
  Fd ours(ends[0]);
  const Fd theirs(ends[1]);
  const pid_t parent = ::getpid();
  const pid_t child = ::fork();
  if (child == 0) bear_witness(duties, parent, theirs.get());
  if (child < 0) return;
  pid_ = child;
  channel_ = std::move(ours);
}

// If it has died and been waited for, its pid may be another's by now.
Witness::~Witness() {
  if (pid_ == 0 || ::waitpid(pid_, nullptr, WNOHANG) != 0) return;
  ::kill(pid_, SIGKILL);
  ::waitpid(pid_, nullptr, 0);
}

void Witness::receive() {
  for (SentSignal signal; channel_;) {
    const ssize_t got = ::recv(channel_.get(), &signal, sizeof signal, MSG_DONTWAIT);
    if (got < 0 && errno == EAGAIN) return;
    if (got <= 0) {
      channel_ = Fd();
    } else if (signal.number == 0) {
      --unanswered_;
    } else {
      seen_.push_back({signal, uptime()});
    }
  }
}

bool Witness::catch_up() {
  constexpr int most_waits = 100;
  constexpr int milliseconds_of_each = 50;
  const WitnessRequest request = WitnessRequest::catch_up;
  ::send(channel_.get(), &request, sizeof request, MSG_NOSIGNAL | MSG_DONTWAIT);
  ++unanswered_;
  for (int waits = 0; channel_ && unanswered_ > 0 && waits < most_waits; receive()) {
    if (pollfd answer{channel_.get(), POLLIN, 0}; ::poll(&answer, 1, milliseconds_of_each) > 0) continue;
    ++waits;
    if (state_of_process(pid_) == 'T') ::kill(pid_, SIGCONT);  // It was stopped with us, but not continued.
  }
  return static_cast<bool>(channel_);
}

void Witness::announce_stop() const {
  const WitnessRequest request = WitnessRequest::stopping;
  ::send(channel_.get(), &request, sizeof request, MSG_NOSIGNAL | MSG_DONTWAIT);
}

bool Witness::has_seen(SentSignal signal) const {
  return std::any_of(seen_.begin(), seen_.end(), [&](const Seen& seen) { return seen.signal == signal; });
}

bool Witness::take(SentSignal signal, bool all) {
  const auto is_same = [&](const Seen& seen) { return seen.signal == signal; };
  if (all) return std::erase_if(seen_, is_same) > 0;
  const auto found = std::find_if(seen_.begin(), seen_.end(), is_same);
  if (found == seen_.end()) return false;
  seen_.erase(found);
  return true;
}

void Witness::forget_before(Seconds time) {
  std::erase_if(seen_, [&](const Seen& seen) { return seen.at < time; });
}

}  // namespace crossjack
