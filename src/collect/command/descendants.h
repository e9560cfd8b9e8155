#pragma once

#include <sys/types.h>

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "base/os/dir.h"

namespace crossjack {

// Lists a process, unless it is this one, and those below it. Orphans that it does not adopt stay listed once
// they have been seen. Each process on the machine is read once, when it first appears.
class Descendants {
 public:
  explicit Descendants(pid_t root) : root_(root) {}

  // Marks all present processes as not ours, so that they are never read.
  void note_strangers(const Dir& proc);
  std::vector<pid_t> list(const Dir& proc);

 private:
  struct Known {
    std::uint64_t inode;  // Changes when the pid is used again.
    bool ours;
  };

  pid_t root_;
  std::unordered_map<pid_t, Known> known_;
};

}  // namespace crossjack
