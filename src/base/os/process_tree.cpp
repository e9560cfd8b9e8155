#include "base/os/process_tree.h"

#include <fmt/core.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <vector>

namespace crossjack {

void kill_tree(pid_t child) {
  std::vector<pid_t> tree{child};
  for (std::size_t next = 0; next < tree.size(); ++next) {
    // A stopped process starts no more children and reaps none, so their pids stay theirs.
    if (::kill(tree[next], SIGSTOP) != 0) continue;
    std::error_code gone;
    for (std::filesystem::directory_iterator thread(fmt::format("/proc/{}/task", tree[next]), gone), end;
         thread != end; thread.increment(gone)) {
      std::ifstream children(thread->path() / "children");
      for (pid_t pid = 0; children >> pid;) tree.push_back(pid);
    }
  }
  ::kill(-child, SIGKILL);
  for (; !tree.empty(); tree.pop_back()) ::kill(tree.back(), SIGKILL);
}

}  // namespace crossjack
