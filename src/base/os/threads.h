#pragma once

#include <condition_variable>
#include <functional>
#include <future>
#include <memory>
#include <mutex>
#include <thread>

#include "base/os/log.h"
#include "base/units.h"

// The two kinds of background thread: Periodic and Worker. Both log what their work throws, and carry on.

namespace crossjack {

struct ThreadOptions {
  const char* what;             // Completes "cannot ..." in the log.
  bool keeps_priority = false;  // Otherwise it drops a raised priority that it has inherited.
  // How long the destructor waits for the work to end; with no value, until it does. After the timeout the
  // thread goes on alone, so its work must own everything that it touches.
  Figure exit_timeout = 0.5;
};

// What both kinds are made of. The thread takes no signals, and destroys its body before it ends.
class BackgroundThread {
 public:
  using Body = std::function<void(const std::stop_token&)>;

  BackgroundThread(const ThreadOptions& options, Body body);
  ~BackgroundThread();

  void request_stop() { thread_.request_stop(); }

 private:
  Figure exit_timeout_;
  std::future<void> ended_;
  std::jthread thread_;
};

// Does its work at once, and again after each pause of `period`, or of `retry` if the work threw.
class Periodic : public BackgroundThread {
 public:
  Periodic(const ThreadOptions& options, Seconds period, Body work, Figure retry = std::nullopt);
};

// Turns each input that is posted into a result, for one owning thread. Its own thread starts with the first
// input, and still works on the last one after the Worker is destroyed.
template <class In, class Out = void>
class Worker {
 public:
  using Result = std::conditional_t<std::is_void_v<Out>, bool, Out>;

  Worker(const ThreadOptions& options, std::function<Out(In)> work)
      : options_(options), work_(std::move(work)) {}

  // Replaces an input that is still waiting. Throws a std::system_error if no thread can be started.
  void post(In input) {
    if (!thread_) {
      thread_ = std::make_unique<BackgroundThread>(
          options_, [state = state_, what = options_.what, work = work_](const std::stop_token& stop) {
            state->serve(what, work, stop);
          });
      work_ = nullptr;  // Destroying the work may block too, so that is left to the thread.
    }
    const std::scoped_lock lock(state_->mutex);
    state_->input = std::move(input);
    state_->changed.notify_all();
  }

  // Whether all inputs have been worked on within the timeout.
  bool wait(Seconds timeout) {
    std::unique_lock lock(state_->mutex);
    return state_->changed.wait_for(lock, std::chrono::duration<double>(timeout),
                                    [&] { return !state_->input && !state_->is_working; });
  }

  // The latest result, once. Never waits.
  std::optional<Result> take() {
    const std::scoped_lock lock(state_->mutex);
    return std::exchange(state_->result, std::nullopt);
  }

  // From post() until the result is taken, or the work has thrown.
  [[nodiscard]] bool is_pending() const {
    const std::scoped_lock lock(state_->mutex);
    return state_->input || state_->is_working || state_->result;
  }

 private:
  struct State {
    std::mutex mutex;
    std::condition_variable_any changed;
    std::optional<In> input;
    std::optional<Result> result;
    bool is_working = false;

    void serve(const char* what, const std::function<Out(In)>& work, const std::stop_token& stop) {
      std::unique_lock lock(mutex);
      while (changed.wait(lock, stop, [&] { return input.has_value(); }) && input) {
        In taken = std::move(*input);
        input.reset();
        is_working = true;
        lock.unlock();
        std::optional<Result> made;
        attempt(what, [&] {
          if constexpr (std::is_void_v<Out>) {
            work(std::move(taken));
          } else {
            made = work(std::move(taken));
          }
        });
        lock.lock();
        is_working = false;
        result = std::move(made);
        changed.notify_all();
      }
    }
  };

  ThreadOptions options_;
  std::function<Out(In)> work_;
  std::shared_ptr<State> state_ = std::make_shared<State>();
  std::unique_ptr<BackgroundThread> thread_;
};

// A value that several threads use.
template <class Value>
class Guarded {
 public:
  template <class Use>
  auto with(Use use) {
    const std::scoped_lock lock(mutex_);
    return use(value_);
  }

 private:
  std::mutex mutex_;
  Value value_{};
};

}  // namespace crossjack
