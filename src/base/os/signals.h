#pragma once

#include <csignal>
#include <initializer_list>

namespace crossjack {

inline sigset_t all_signals() {
  sigset_t set;
  sigfillset(&set);
  return set;
}

inline sigset_t signal_set(std::initializer_list<int> signals) {
  sigset_t set;
  sigemptyset(&set);
  for (const int signal : signals) sigaddset(&set, signal);
  return set;
}

// In the calling thread. Returns its mask from before.
inline sigset_t change_signal_mask(int how, const sigset_t& signals) {
  sigset_t before;
  ::pthread_sigmask(how, &signals, &before);
  return before;
}

// Takes a blocked signal away, if it is pending.
inline void discard_signal(int signal) {
  const sigset_t only = signal_set({signal});
  const timespec at_once{};
  ::sigtimedwait(&only, nullptr, &at_once);
}

}  // namespace crossjack
