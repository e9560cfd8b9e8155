#include "programs/server/chores.h"

#include <condition_variable>

#include "base/os/log.h"

namespace crossjack {

Chores::~Chores() {
  for (std::jthread& thread : threads_) thread.request_stop();
}

void Chores::add(Chore chore, std::function<void(const std::stop_token&)> work) {
  threads_.emplace_back([this, chore, work = std::move(work)](const std::stop_token& stop) {
    std::mutex mutex;
    std::condition_variable_any never;
    std::unique_lock lock(mutex);
    while (!stop.stop_requested()) {
      Seconds pause = chore.period;
      try {
        work(stop);
        if (chore.link != nullptr) health_.note(chore.link, "");
      } catch (const std::exception& error) {
        if (chore.link != nullptr) health_.note(chore.link, error.what());
        if (!stop.stop_requested()) log_sparingly("cannot {}: {}", chore.what, error.what());
        pause = chore.retry.value_or(pause);
      }
      never.wait_for(lock, stop, std::chrono::duration<double>(pause), [] { return false; });
    }
    if (chore.link != nullptr) health_.forget(chore.link);
  });
}

}  // namespace crossjack
