#include "base/os/background.h"

#include <sys/resource.h>

#include <condition_variable>
#include <csignal>
#include <thread>
#include <utility>

#include "base/os/attempt.h"

namespace crossjack {

struct Background::State {
  std::mutex mutex;
  std::condition_variable changed;
  bool woken = false;
  bool released = false;
  bool ended = false;

  void serve(std::function<void()> work, Figure period) {
    if (::getpriority(PRIO_PROCESS, 0) < 0) ::setpriority(PRIO_PROCESS, 0, 0);  // Of this thread alone.
    std::unique_lock lock(mutex);
    while (true) {
      const bool is_asked = changed.wait_for(lock, std::chrono::duration<double>(period.value_or(day)),
                                             [&] { return woken || released; });
      if (released) break;
      if (!is_asked && !period) continue;
      woken = false;
      lock.unlock();
      attempt("do a background task", work);
      lock.lock();
    }
    lock.unlock();
    work = nullptr;
    lock.lock();
    ended = true;
    changed.notify_all();
  }
};

Background::Background(std::function<void()> work, Figure period) : state_(std::make_shared<State>()) {
  state_->woken = period.has_value();
  // Signals are for the thread that waits for them.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  const std::unique_ptr<sigset_t, void (*)(sigset_t*)> restore(
      &before, [](sigset_t* mask) { pthread_sigmask(SIG_SETMASK, mask, nullptr); });
  std::thread(&State::serve, state_, std::move(work), period).detach();
}

Background::~Background() {
  std::unique_lock lock(state_->mutex);
  state_->released = true;
  state_->changed.notify_all();
  state_->changed.wait_for(lock, std::chrono::milliseconds(500), [&] { return state_->ended; });
}

void Background::wake() {
  const std::scoped_lock lock(state_->mutex);
  state_->woken = true;
  state_->changed.notify_all();
}

}  // namespace crossjack
