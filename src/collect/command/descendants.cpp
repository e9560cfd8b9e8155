#include "collect/command/descendants.h"

#include "base/os/process_files.h"
#include "base/text.h"

namespace crossjack {

void Descendants::note_strangers(const Dir& proc) {
  for (const auto& entry : proc.subdirectories())
    if (const auto pid = to_number<pid_t>(entry.name)) known_[*pid] = {entry.inode, false};
}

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
    } else if (const auto stat = read_process_stat(proc, *pid)) {
      by_parent.emplace(stat->parent, Newcomer{*pid, entry.inode});
    }
  }

  // Each newcomer is what its parent is. One whose parent ended meanwhile stays undecided until next time.
  std::vector<std::pair<pid_t, bool>> parents{{root_, true}, {0, false}};
  for (const auto& [pid, known] : present)
    if (pid != root_) parents.emplace_back(pid, known.ours);
  while (!by_parent.empty() && !parents.empty()) {
    const auto [parent, ours] = parents.back();
    parents.pop_back();
    const auto [first, last] = by_parent.equal_range(parent);
    for (auto child = first; child != last; ++child) {
      present[child->second.pid] = {child->second.inode, ours};
      if (child->second.pid != root_) parents.emplace_back(child->second.pid, ours);
    }
    by_parent.erase(first, last);
  }

  known_ = std::move(present);
  const pid_t self = ::getpid();
  std::vector<pid_t> pids;
  for (const auto& [pid, known] : known_)
    if (pid != self && (known.ours || pid == root_)) pids.push_back(pid);
  return pids;
}

}  // namespace crossjack
