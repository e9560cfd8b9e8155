#pragma once

#include <map>
#include <mutex>
#include <string>
#include <string_view>

#include "base/os/dir.h"
#include "model/metric.h"

// Partitions, RAID sets and logical volumes repeat the counts of the disks beneath them, so only disks count.

namespace crossjack {

// The node's totals, from /proc/diskstats.
void read_disks(const Dir& root, Reading& reading);

// Tells which lines of a cgroup's io.stat are those of disks. Each device is looked up once. Safe to share
// between threads.
class Disks {
 public:
  explicit Disks(const Dir& root) : root_(root) {}

  // `device` is "MAJOR:MINOR". One that the node does not list is taken for a disk.
  bool has(std::string_view device);

 private:
  const Dir& root_;
  std::mutex mutex_;
  std::map<std::string, bool, std::less<>> known_;
};

}  // namespace crossjack
