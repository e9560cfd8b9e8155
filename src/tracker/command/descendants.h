#pragma once

#include <sys/types.h>

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "os/dir.h"

namespace crossjack {

// Lists the processes below this one, which must be a subreaper so that orphans stay below it. Each
// process on the machine is read once, when it first appears.
class Descendants {
 public:
  std::vector<pid_t> list(const Dir& proc);

 private:
  struct Known {
    std::uint64_t inode;  // Changes when the pid is used again.
    bool ours;
  };

  std::unordered_map<pid_t, Known> known_;
};

}  // namespace crossjack
