#include "base/os/side_thread.h"

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "base/os/attempt.h"

namespace crossjack {

struct SideThread::Shared {
  std::mutex mutex;
  std::condition_variable changed;
  std::function<void()> work;
  bool released = false;

  void serve() {
    std::unique_lock lock(mutex);
    while (true) {
      changed.wait(lock, [&] { return work || released; });
      if (!work) return;
      lock.unlock();
      attempt("finish a reading", work);
      lock.lock();
      work = nullptr;
      changed.notify_all();
    }
  }
};

SideThread::~SideThread() { release(); }

bool SideThread::run(std::function<void()> work, Seconds timeout) {
  if (!shared_) {
    shared_ = std::make_shared<Shared>();
    std::thread([shared = shared_] { shared->serve(); }).detach();
  }
  {
    std::unique_lock lock(shared_->mutex);
    shared_->work = std::move(work);
    shared_->changed.notify_all();
    if (shared_->changed.wait_for(lock, std::chrono::duration<double>(timeout),
                                  [&] { return !shared_->work; }))
      return true;
  }
  release();
  return false;
}

void SideThread::release() {
  if (!shared_) return;
  {
    const std::scoped_lock lock(shared_->mutex);
    shared_->released = true;
  }
  shared_->changed.notify_all();
  shared_.reset();
}

}  // namespace crossjack
