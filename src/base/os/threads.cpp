#include "base/os/threads.h"

#include <sys/resource.h>

#include "base/os/signals.h"

namespace crossjack {

BackgroundThread::BackgroundThread(const ThreadOptions& options, Body body)
    : exit_timeout_(options.exit_timeout) {
  // The new thread inherits this mask, so signals go to the thread that waits for them.
  sigset_t before = change_signal_mask(SIG_BLOCK, all_signals());
  const std::unique_ptr<sigset_t, void (*)(sigset_t*)> restore(
      &before, [](sigset_t* mask) { change_signal_mask(SIG_SETMASK, *mask); });
  std::promise<void> ended;
  ended_ = ended.get_future();
  thread_ = std::jthread(
      [options, body = std::move(body), ended = std::move(ended)](const std::stop_token& stop) mutable {
        // On Linux, each thread has a priority of its own.
        if (!options.keeps_priority && ::getpriority(PRIO_PROCESS, 0) < 0) ::setpriority(PRIO_PROCESS, 0, 0);
        body(stop);
        body = nullptr;
        ended.set_value();
      });
}

BackgroundThread::~BackgroundThread() {
  request_stop();
  if (exit_timeout_ &&
      ended_.wait_for(std::chrono::duration<double>(*exit_timeout_)) != std::future_status::ready)
    thread_.detach();
}

Periodic::Periodic(const ThreadOptions& options, Seconds period, Body work, Figure retry)
    : BackgroundThread(
          options, [=, what = options.what, work = std::move(work)](const std::stop_token& stop) {
            std::mutex mutex;
            std::condition_variable_any sleep;
            for (std::unique_lock lock(mutex); !stop.stop_requested();) {
              Seconds pause = period;
              try {
                work(stop);
              } catch (const std::exception& error) {
                if (!stop.stop_requested()) log_sparingly("cannot {}: {}", what, error.what());
                pause = retry.value_or(period);
              }
              sleep.wait_for(lock, stop, std::chrono::duration<double>(pause), [] { return false; });
            }
          }) {}

}  // namespace crossjack
