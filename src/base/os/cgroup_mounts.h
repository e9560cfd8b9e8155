#pragma once

#include <array>
#include <cstddef>

#include "base/os/dir.h"

namespace crossjack {

// The cgroup trees that are read: v2's only one, and three of v1's.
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

// The top directory of each hierarchy; closed for one that is not mounted.
using CgroupMounts = PerHierarchy<Dir>;

// Opens the top of each hierarchy that `root`/proc/mounts lists. A saved tree may have no mount table;
// then the directory names under sys/fs/cgroup are used.
CgroupMounts open_cgroup_mounts(const Dir& root);

}  // namespace crossjack
