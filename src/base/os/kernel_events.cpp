#include "base/os/kernel_events.h"

#include <sys/epoll.h>
#include <sys/inotify.h>

#include <array>

#include "base/os/log.h"
#include "base/os/newer_calls.h"

namespace crossjack {

KernelEvents::Watch& KernelEvents::Watch::operator=(Watch&& other) noexcept {
  std::swap(events_, other.events_);
  std::swap(id_, other.id_);
  return *this;
}

KernelEvents::Watch::~Watch() {
  if (id_ >= 0) ::inotify_rm_watch(events_, id_);
}

KernelEvents::KernelEvents()
    : fd_(::inotify_init1(IN_NONBLOCK | IN_CLOEXEC)), ready_(::epoll_create1(EPOLL_CLOEXEC)) {
  epoll_event directories{EPOLLIN, {.u64 = 0}};
  ::epoll_ctl(ready_.get(), EPOLL_CTL_ADD, fd_.get(), &directories);
  if (!fd_)
    log("cannot use inotify ({}), so short jobs will be missed; raise fs.inotify.max_user_instances",
        errno_text());
}

KernelEvents::Watch KernelEvents::watch(const Dir& directory) const {
  if (!fd_ || !directory) return {};
  const std::string path = fmt::format("/proc/self/fd/{}", directory.descriptor());
  const int id = ::inotify_add_watch(fd_.get(), path.c_str(), IN_CREATE | IN_DELETE | IN_MODIFY);
  if (id < 0 && errno == ENOSPC)
    log_sparingly(
        "out of inotify watches, so the ends of jobs will be missed; raise fs.inotify.max_user_watches");
  return {fd_.get(), id};
}

Fd KernelEvents::watch_process(pid_t pid, int watch) const {
  Fd process = open_process(pid);
  epoll_event ending{EPOLLIN | EPOLLONESHOT,
                     {.u64 = static_cast<std::uint64_t>(watch) << 32U | static_cast<std::uint32_t>(pid)}};
  if (watch < 0 || ::epoll_ctl(ready_.get(), EPOLL_CTL_ADD, process.get(), &ending) != 0) return {};
  return process;
}

bool KernelEvents::drain(const std::function<void(const Event&)>& handle) const {
  std::array<epoll_event, 256> ready;
  const int count = ::epoll_wait(ready_.get(), ready.data(), ready.size(), 0);
  bool whole = true;
  for (int i = 0; i < count; ++i) {
    const std::uint64_t tag = ready[i].data.u64;
    if (tag == 0) {
      whole = drain_directories(handle);
    } else {
      handle({static_cast<int>(tag >> 32U), Change::process_ended, {}, static_cast<pid_t>(tag & UINT32_MAX)});
    }
  }
  return whole;
}

bool KernelEvents::drain_directories(const std::function<void(const Event&)>& handle) const {
  alignas(inotify_event) std::array<char, 16384> buffer;
  const ssize_t size = ::read(fd_.get(), buffer.data(), buffer.size());
  bool whole = true;
  for (ssize_t at = 0; at < size;) {
    const auto* event = reinterpret_cast<const inotify_event*>(buffer.data() + at);
    at += static_cast<ssize_t>(sizeof(inotify_event) + event->len);
    if ((event->mask & IN_Q_OVERFLOW) != 0) whole = false;
    if (event->len == 0) continue;
    Change change = Change::modified;
    if ((event->mask & IN_CREATE) != 0) change = Change::created;
    if ((event->mask & IN_DELETE) != 0) change = Change::removed;
    handle({event->wd, change, event->name});
  }
  return whole;
}

}  // namespace crossjack
