#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "os/side_thread.h"
#include "tracker/process_set.h"

namespace crossjack {

// One step's processes, on their way to the scanning thread and back. Only that thread may touch the
// other members while `busy` is set.
struct ProcessScan {
  explicit ProcessScan(ProcessSet::Options options) : processes(options) {}

  std::atomic<bool> busy = false;
  ProcessSet processes;
  std::vector<pid_t> pids;
  std::optional<Sample> result;
  Seconds cost = 0;
};

// Reads /proc away from the caller's thread. A process that is stuck in execve, say on a file system
// that its owner controls, blocks whoever reads its stat or io; that must cost only its own step's figures.
class ProcessScanner {
 public:
  ProcessScanner(const Dir& root, Seconds timeout)
      : proc_(std::make_shared<Dir>(root.subdirectory("proc"))), timeout_(timeout) {}

  // Afterwards each scan has its result, unless it is still busy.
  void run(std::vector<std::shared_ptr<ProcessScan>> scans);

 private:
  std::shared_ptr<const Dir> proc_;
  Seconds timeout_;
  SideThread thread_;
};

}  // namespace crossjack
