#include "base/net/workers.h"

#include <malloc.h>

#include <boost/asio/post.hpp>
#include <memory>

#include "base/os/clock.h"

namespace crossjack::http {
namespace {

// A long task has built something large, such as a view of all jobs. Each thread has a heap of its own, and
// each would keep that much for good.
void work_and_tidy(const Workers::Task& task) {
  constexpr Seconds long_task = 0.1;
  const Seconds before = cpu_time();
  task.work();
  if (cpu_time() - before > long_task) ::malloc_trim(0);
}

}  // namespace

bool Workers::add(const std::string& address, Task task) {
  const auto queue = queues_.try_emplace(address).first;
  if (queue->second.waiting.size() == most_waiting) return false;
  queue->second.waiting.push_back(std::move(task));
  if (queue->second.started < share_) start_next(queue);
  return true;
}

void Workers::start_next(Queues::iterator queue) {
  auto task = std::make_unique<Task>(std::move(queue->second.waiting.front()));
  queue->second.waiting.pop_front();
  ++queue->second.started;
  boost::asio::post(pool_, [this, queue, task = std::move(task)]() mutable {
    work_and_tidy(*task);
    boost::asio::post(io_, [this, queue, done = std::move(task)] {
      --queue->second.started;
      if (!queue->second.waiting.empty()) start_next(queue);
      if (queue->second.started == 0) queues_.erase(queue);
      done->then();
    });
  });
}

}  // namespace crossjack::http
