#include "tracker/command/descendants.h"

#include "model/text.h"
#include "probes/process.h"

namespace crossjack {

std::vector<pid_t> Descendants::list(const Dir& proc) {
  struct Newcomer {
    pid_t pid;
    std::uint64_t inode;
  };
  std::unordered_map<pid_t, Known> present;
  std::unordered_multimap<pid_t, Newcomer> by_parent;
  for (const auto& entry : proc.subdirectories()) {
    const auto pid = to_number<pid_t>(entry.name);
    if (!pid) continue;
    if (const auto known = known_.find(*pid); known != known_.end() && known->second.inode == entry.inode) {
      present.insert(*known);
    } else if (const auto stat =
                   parse_process_stat(proc.file((entry.name + "/stat").c_str()).read().value_or(""))) {
      by_parent.emplace(stat->parent, Newcomer{*pid, entry.inode});
    }
  }

  // Each newcomer is what its parent is. One whose parent ended meanwhile stays undecided until next time.
  const pid_t self = ::getpid();
  std::vector<std::pair<pid_t, bool>> parents{{self, true}, {0, false}};
  for (const auto& [pid, known] : present)
    if (pid != self) parents.emplace_back(pid, known.ours);
  while (!by_parent.empty() && !parents.empty()) {
    const auto [parent, ours] = parents.back();
    parents.pop_back();
    const auto [first, last] = by_parent.equal_range(parent);
    for (auto child = first; child != last; ++child) {
      present[child->second.pid] = {child->second.inode, ours};
      if (child->second.pid != self) parents.emplace_back(child->second.pid, ours);
    }
    by_parent.erase(first, last);
  }

  known_ = std::move(present);
  std::vector<pid_t> pids;
  for (const auto& [pid, known] : known_)
    if (known.ours) pids.push_back(pid);
  return pids;
}

}  // namespace crossjack
