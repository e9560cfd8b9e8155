#include "programs/server/periodic_tasks.h"

namespace crossjack {

PeriodicTasks::~PeriodicTasks() {
  for (Periodic& thread : threads_) thread.request_stop();
  threads_.clear();
  for (const char* link : links_) health_.forget(link);
}

void PeriodicTasks::add(Task task, Periodic::Body work) {
  if (task.link != nullptr) {
    links_.push_back(task.link);
    work = [this, link = task.link, work = std::move(work)](const std::stop_token& stop) {
      try {
        work(stop);
        health_.note(link, "");
      } catch (const std::exception& error) {
        health_.note(link, error.what());
        throw;
      }
    };
  }
  threads_.emplace_back(ThreadOptions{task.what, /*keeps_priority=*/true, /*exit_timeout=*/std::nullopt},
                        task.period, std::move(work), task.retry);
}

}  // namespace crossjack
