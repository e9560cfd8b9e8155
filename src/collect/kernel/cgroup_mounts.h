#pragma once

#include <array>
#include <cstddef>

#include "base/os/dir.h"

namespace crossjack {

// The cgroup trees that hold something of ours: v2's one, and three of v1's.
enum class Hierarchy { unified, cpuacct, memory, cpuset };

inline constexpr std::array all_hierarchies{Hierarchy::unified, Hierarchy::cpuacct, Hierarchy::memory,
                                            Hierarchy::cpuset};

template <class Value>
class PerHierarchy {
 public:
  Value& operator[](Hierarchy hierarchy) { return values_[static_cast<std::size_t>(hierarchy)]; }
  const Value& operator[](Hierarchy hierarchy) const { return values_[static_cast<std::size_t>(hierarchy)]; }

 private:
  std::array<Value, all_hierarchies.size()> values_{};
};

// Opens the top of each hierarchy that `root`/proc/mounts lists. A saved tree may have no mount table;
// then the names under sys/fs/cgroup tell.
PerHierarchy<Dir> open_cgroup_mounts(const Dir& root);

}  // namespace crossjack
