#pragma once

#include <functional>
#include <string_view>

#include "os/dir.h"

namespace crossjack {

// Tells when subdirectories are made and removed, and when files change.
class DirectoryEvents {
 public:
  enum class Change { created, removed, modified };

  struct Event {
    int watch;
    Change change;
    std::string_view name;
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

  DirectoryEvents();

  // What was made before this returns raises no event, so list the directory afterwards.
  [[nodiscard]] Watch watch(const Dir& directory) const;

  // Hands over a batch of waiting events, without blocking. False if the kernel dropped some.
  bool drain(const std::function<void(const Event&)>& handle) const;

  [[nodiscard]] int descriptor() const { return fd_.get(); }

 private:
  Fd fd_;
};

}  // namespace crossjack
