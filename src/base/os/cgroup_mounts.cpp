#include "base/os/cgroup_mounts.h"

#include <algorithm>
#include <string>

#include "base/text.h"

namespace crossjack {
namespace {

constexpr std::string_view usual_place = "sys/fs/cgroup";

struct Mount {
  std::string path;  // Relative to the root.
  bool unified;
  std::string controllers;  // Separated by commas.
};

std::vector<Mount> parse_mounts(std::string_view table) {
  std::vector<Mount> mounts;
  while (!table.empty()) {
    const auto line = take_until(table, '\n');
    const auto path = after_prefix(word_at(line, 1), "/");
    const auto type = word_at(line, 2);
    if (path && (type == "cgroup" || type == "cgroup2"))
      mounts.push_back({std::string(*path), type == "cgroup2", std::string(word_at(line, 3))});
  }
  // Containers' views of single cgroups are mounted elsewhere, and must not stand for the whole tree.
  std::stable_partition(mounts.begin(), mounts.end(),
                        [](const Mount& mount) { return mount.path.starts_with(usual_place); });
  return mounts;
}

std::vector<Mount> mounts_by_name(const Dir& root) {
  const std::string top(usual_place);
  std::vector<Mount> mounts{{top, true, ""}};
  for (const auto& entry : root.subdirectory(top).subdirectories())
    mounts.push_back({top + "/" + entry.name, false, entry.name});
  return mounts;
}

bool holds(const Mount& mount, Hierarchy hierarchy) {
  if (hierarchy == Hierarchy::unified || mount.unified)
    return hierarchy == Hierarchy::unified && mount.unified;
  PerHierarchy<std::string_view> controller;
  controller[Hierarchy::cpuacct] = "cpuacct";
  controller[Hierarchy::memory] = "memory";
  controller[Hierarchy::cpuset] = "cpuset";
  return std::ranges::count(split(mount.controllers, ','), controller[hierarchy]) > 0;
}

}  // namespace

CgroupMounts open_cgroup_mounts(const Dir& root) {
  auto mounts = parse_mounts(root.read("proc/mounts").value_or(""));
  if (mounts.empty()) mounts = mounts_by_name(root);
  CgroupMounts tops;
  for (const Hierarchy hierarchy : all_hierarchies)
    for (const Mount& mount : mounts)
      if (!tops[hierarchy] && holds(mount, hierarchy)) tops[hierarchy] = root.subdirectory(mount.path);
  return tops;
}

}  // namespace crossjack
