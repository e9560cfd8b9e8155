#include "analysis/report/distinct_usages.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "base/hostlist.h"

namespace crossjack {
namespace {

auto cgroup_of(const NodeUsage& usage) { return std::tie(usage.key.boot_id, usage.key.inode, usage.key.job); }

// Containers and cloned machines can share a boot id. So under a wholly different name, a usage is the same
// only if it goes on from the other.
bool is_copy_of(const NodeUsage& older, const NodeUsage& newer) {
  if (short_host_name(older.key.node) == short_host_name(newer.key.node)) return true;
  return !older.key.boot_id.empty() && older.started_at == newer.started_at && !older.ended_at &&
         newer.supersedes(older);
}

// On cgroup v1, Slurm makes and removes a job's memory directory apart from that of its CPU time. A usage of
// the memory directory alone, beside one of both, says nothing more and would pass for a gap.
void drop_stubs(std::vector<NodeUsage>& usages) {
  const auto place = [](const NodeUsage& usage) {
    return std::tuple(usage.key.boot_id, usage.key.job, std::string(short_host_name(usage.key.node)));
  };
  const auto has_cpu_time = [](const NodeUsage& usage) {
    return usage.tally.stats["cpu_seconds"].has_value();
  };
  if (std::ranges::all_of(usages, has_cpu_time)) return;
  std::set<std::tuple<std::string, std::string, std::string>> with_cpu_time;
  for (const NodeUsage& usage : usages)
    if (has_cpu_time(usage)) with_cpu_time.insert(place(usage));
  std::erase_if(usages, [&](const NodeUsage& usage) {
    return !has_cpu_time(usage) && with_cpu_time.contains(place(usage));
  });
}

}  // namespace

void keep_distinct(std::vector<NodeUsage>& usages, const std::function<bool(const UsageKey&)>& fits) {
  std::ranges::sort(usages, [](const NodeUsage& a, const NodeUsage& b) {
    return cgroup_of(a) != cgroup_of(b) ? cgroup_of(a) < cgroup_of(b) : a.supersedes(b);
  });
  std::vector<NodeUsage> distinct;
  distinct.reserve(usages.size());
  std::ptrdiff_t first_alike = 0;
  for (NodeUsage& usage : usages) {
    if (!distinct.empty() && cgroup_of(distinct.back()) != cgroup_of(usage))
      first_alike = std::ssize(distinct);
    const auto newer = std::find_if(distinct.begin() + first_alike, distinct.end(),
                                    [&](const NodeUsage& kept) { return is_copy_of(usage, kept); });
    if (newer == distinct.end()) {
      distinct.push_back(std::move(usage));
    } else if (!fits(newer->key) && fits(usage.key)) {
      newer->key = usage.key;
    }
  }
  usages = std::move(distinct);
  drop_stubs(usages);
}

}  // namespace crossjack
