#include "programs/server/periodic_tasks.h"

#include <condition_variable>

#include "base/os/log.h"

namespace crossjack {

PeriodicTasks::~PeriodicTasks() {
  for (std::jthread& thread : threads_) thread.request_stop();
}

void PeriodicTasks::add(Task task, std::function<void(const std::stop_token&)> work) {
  threads_.emplace_back([this, task, work = std::move(work)](const std::stop_token& stop) {
    std::mutex mutex;
    std::condition_variable_any never;
    std::unique_lock lock(mutex);
    while (!stop.stop_requested()) {
      Seconds pause = task.period;
      try {
        work(stop);
        if (task.link != nullptr) health_.note(task.link, "");
      } catch (const std::exception& error) {
        if (task.link != nullptr) health_.note(task.link, error.what());
        if (!stop.stop_requested()) log_sparingly("cannot {}: {}", task.what, error.what());
        pause = task.retry.value_or(pause);
      }
      never.wait_for(lock, stop, std::chrono::duration<double>(pause), [] { return false; });
    }
    if (task.link != nullptr) health_.forget(task.link);
  });
}

}  // namespace crossjack
