#pragma once

#include <functional>
#include <string_view>

#include "base/os/dir.h"

namespace crossjack {

// Tells when subdirectories are made and removed, when files change, and when processes end.
class KernelEvents {
 public:
  enum class Change { created, removed, modified, process_ended };

  struct Event {
    int watch;
    Change change;
    std::string_view name;
    pid_t pid = 0;
  };

  // Stops watching when destroyed. A removed cgroup does not end its own watch.
  class Watch {
   public:
    Watch() = default;
    Watch(int events, int id) : events_(events), id_(id) {}
    Watch(Watch&& other) noexcept : events_(other.events_), id_(std::exchange(other.id_, -1)) {}
    Watch& operator=(Watch&& other) noexcept;
    Watch(const Watch&) = delete;
    Watch& operator=(const Watch&) = delete;
    ~Watch();

    [[nodiscard]] int id() const { return id_; }

   private:
    int events_ = -1;
    int id_ = -1;
  };

  KernelEvents();

  // What was made before this returns raises no event, so list the directory afterwards.
  [[nodiscard]] Watch watch(const Dir& directory) const;

  // Raises one event, under the id of `watch`, for as long as the result is kept. Needs Linux 5.3.
  [[nodiscard]] Fd watch_process(pid_t pid, int watch) const;

  // Hands over a batch of waiting events, without blocking. False if the kernel dropped some.
  bool drain(const std::function<void(const Event&)>& handle) const;

  [[nodiscard]] int descriptor() const { return ready_.get(); }

 private:
  bool drain_directories(const std::function<void(const Event&)>& handle) const;

  Fd fd_;
  Fd ready_;  // An epoll set of fd_ and the processes.
};

}  // namespace crossjack
