#pragma once

#include <string>

#include "base/os/kernel_events.h"
#include "collect/tracker/end_catcher.h"

namespace crossjack {

// What all tracked cgroups share. It outlives them.
struct Surroundings {
  const CgroupMounts& mounts;
  const KernelEvents& events;
  bool thread_states;
  Timestamp clock_origin;  // The agent's time at boot.
  Disks& disks;
  EndCatcher& ends;
};

// One job or step cgroup, in each hierarchy that has it. It lives as long as its directory in the anchor
// hierarchy; the scheduler makes and removes the others a little earlier or later.
class WatchedCgroup {
 public:
  WatchedCgroup(const Surroundings& surroundings, Hierarchy anchor, std::string path);

  // Follows directories that have come or gone. True if a new one was opened.
  bool refresh();
  // False if some file has vanished, which calls for a refresh.
  bool read(Sample& sample, bool quick = false) const;

  [[nodiscard]] bool exists() const { return static_cast<bool>(parts_[anchor_].directory); }
  [[nodiscard]] int watch(Hierarchy hierarchy) const { return parts_[hierarchy].watch.id(); }
  [[nodiscard]] int watch() const { return watch(anchor_); }
  [[nodiscard]] const std::shared_ptr<SharedProbe>& probe() const { return probe_; }
  [[nodiscard]] bool is_watched() const { return watch() >= 0; }
  [[nodiscard]] bool owns(int watch) const;
  [[nodiscard]] Hierarchy anchor() const { return anchor_; }
  [[nodiscard]] std::uint64_t inode() const { return parts_[anchor_].inode; }
  [[nodiscard]] Disks& disks() const { return surroundings_.disks; }
  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] const Dir& directory(Hierarchy hierarchy) const { return parts_[hierarchy].directory; }

 private:
  struct Part {
    Dir directory;
    std::uint64_t inode = 0;
    KernelEvents::Watch watch;
  };

  bool attach(Hierarchy hierarchy);
  void open_files(Hierarchy hierarchy);
  void detach(Hierarchy hierarchy);

  const Surroundings& surroundings_;
  Hierarchy anchor_;
  std::string path_;
  PerHierarchy<Part> parts_;
  std::shared_ptr<SharedProbe> probe_;
};

}  // namespace crossjack
