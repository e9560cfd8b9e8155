#pragma once

#include <sys/types.h>

#include <string_view>
#include <vector>

#include "base/os/cgroup_mounts.h"
#include "collect/kernel/disks.h"
#include "model/sample.h"

namespace crossjack {

// Reads the counters of one cgroup, through files that stay open.
class CgroupProbe {
 public:
  // Without `disks`, I/O counts on every device.
  explicit CgroupProbe(Disks* disks = nullptr) : disks_(disks) {}

  // Opens those of the directory's files that are not open yet.
  void open(Hierarchy hierarchy, const Dir& directory);
  void close(Hierarchy hierarchy);

  struct Outcome {
    bool vanished = false;       // Some file could no longer be read.
    std::string_view malformed;  // The name of a file that made no sense.
  };

  // A file that is absent, gone or malformed leaves its own metrics unknown and no others.
  // A quick reading leaves out what seldom changes or has no timeline.
  Outcome read(Sample& sample, bool quick = false) const;

 private:
  Disks* disks_;
  std::vector<KernelFile> files_;
};

// On v1: the memory of a cgroup's own processes, without the groups below it. The kernel keeps only one
// high-water mark, for both together.
void read_local_memory(const Dir& directory, Sample& sample);

// Appends the lines of cgroup.procs.
void parse_pids(std::string_view text, std::vector<pid_t>& pids);

// From v1's memory.oom_control, which counts kills in that very cgroup and not in those below it.
Figure parse_local_oom_kills(std::string_view text);

// From v2's cgroup.events: whether no process is left in or below the cgroup.
bool parse_is_empty(std::string_view text);

}  // namespace crossjack
