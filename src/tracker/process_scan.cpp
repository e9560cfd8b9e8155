#include "tracker/process_scan.h"

#include "os/clock.h"
#include "os/log.h"

namespace crossjack {

void ProcessScanner::run(std::vector<std::shared_ptr<ProcessScan>> scans) {
  struct Queue {
    std::vector<std::shared_ptr<ProcessScan>> scans;
    std::atomic<std::size_t> next = 0;
  };
  if (scans.empty()) return;
  for (const auto& scan : scans) scan->busy = true;
  const auto queue = std::make_shared<Queue>();
  queue->scans = std::move(scans);
  const auto work = [queue, proc = proc_] {
    for (std::size_t i = queue->next++; i < queue->scans.size(); i = queue->next++) {
      ProcessScan& scan = *queue->scans[i];
      const Seconds began = cpu_time();
      scan.result = scan.processes.scan(*proc, std::move(scan.pids));
      scan.cost = cpu_time() - began;
      scan.busy = false;
    }
  };
  // When a thread is stuck, a new one takes the rest of the queue.
  while (!thread_.run(work, timeout_))
    log_sparingly("a job's processes are slow to read; its I/O and thread figures wait until they answer");
}

}  // namespace crossjack
