#include "os/inotify.h"

#include <sys/inotify.h>

#include <array>

#include "os/log.h"

namespace crossjack {

DirectoryEvents::Watch& DirectoryEvents::Watch::operator=(Watch&& other) noexcept {
  std::swap(events_, other.events_);
  std::swap(id_, other.id_);
  return *this;
}

DirectoryEvents::Watch::~Watch() {
  if (id_ >= 0) ::inotify_rm_watch(events_, id_);
}

DirectoryEvents::DirectoryEvents() : fd_(::inotify_init1(IN_NONBLOCK | IN_CLOEXEC)) {
  if (!fd_)
    log("cannot use inotify ({}), so short jobs will be missed; raise fs.inotify.max_user_instances",
        errno_text());
}

DirectoryEvents::Watch DirectoryEvents::watch(const Dir& directory) const {
  if (!fd_ || !directory) return {};
  const std::string path = fmt::format("/proc/self/fd/{}", directory.descriptor());
  const int id = ::inotify_add_watch(fd_.get(), path.c_str(), IN_CREATE | IN_DELETE | IN_MODIFY);
  if (id < 0 && errno == ENOSPC)
    log_sparingly(
        "out of inotify watches, so the ends of jobs will be missed; raise fs.inotify.max_user_watches");
  return {fd_.get(), id};
}

bool DirectoryEvents::drain(const std::function<void(const Event&)>& handle) const {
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
