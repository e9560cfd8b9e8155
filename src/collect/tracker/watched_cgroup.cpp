#include "collect/tracker/watched_cgroup.h"

#include <algorithm>

#include "base/os/log.h"

namespace crossjack {

WatchedCgroup::WatchedCgroup(const Surroundings& surroundings, Hierarchy anchor, std::string path)
    : surroundings_(surroundings),
      anchor_(anchor),
      path_(std::move(path)),
      probe_(std::make_shared<SharedProbe>(surroundings.disks)) {
  if (attach(anchor_)) refresh();
}

bool WatchedCgroup::attach(Hierarchy hierarchy) {
  Part& part = parts_[hierarchy];
  part.directory = surroundings_.mounts[hierarchy].subdirectory(path_);
  const auto status = part.directory.status();
  if (!status) return false;
  part.inode = status->st_ino;
  if (hierarchy != Hierarchy::cpuset) part.watch = surroundings_.events.watch(part.directory);
  open_files(hierarchy);
  return true;
}

void WatchedCgroup::open_files(Hierarchy hierarchy) {
  const std::scoped_lock lock(probe_->mutex);
  probe_->probe.open(hierarchy, parts_[hierarchy].directory);
}

void WatchedCgroup::detach(Hierarchy hierarchy) {
  parts_[hierarchy].directory = {};
  parts_[hierarchy].watch = {};
  const std::scoped_lock lock(probe_->mutex);
  probe_->probe.close(hierarchy);
}

bool WatchedCgroup::refresh() {
  bool opened = false;
  for (const Hierarchy hierarchy : all_hierarchies) {
    if (!exists()) break;
    const bool accompanies =
        anchor_ != Hierarchy::unified && (hierarchy == Hierarchy::memory || hierarchy == Hierarchy::cpuset);
    if (hierarchy != anchor_ && !accompanies) continue;
    const auto status = surroundings_.mounts[hierarchy].status(path_);
    if (parts_[hierarchy].directory && status && status->st_ino == parts_[hierarchy].inode) {
      open_files(hierarchy);  // A v2 controller may be turned on late.
      continue;
    }
    detach(hierarchy);
    if (hierarchy != anchor_ && status) opened = attach(hierarchy) || opened;
  }
  return opened;
}

bool WatchedCgroup::read(Sample& sample, bool quick) const {
  const auto outcome = probe_->probe.read(sample, quick);
  if (!outcome.malformed.empty())
    log_sparingly("cannot make sense of {} in the cgroup {}; its figures are left out", outcome.malformed,
                  path_);
  return !outcome.vanished;
}

bool WatchedCgroup::owns(int watch) const {
  return std::ranges::any_of(all_hierarchies,
                             [&](Hierarchy hierarchy) { return parts_[hierarchy].watch.id() == watch; });
}

}  // namespace crossjack
