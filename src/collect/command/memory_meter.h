#pragma once

#include <map>

#include "collect/cpu_budget.h"
#include "collect/kernel/process_set.h"

namespace crossjack {

// The memory of a group of processes that has no cgroup to count it.
//
// Resident sizes add up to too much where forked workers share pages. smaps_rollup divides each page
// among its users, but it walks the page tables and stalls the process meanwhile. So it is read only for
// small processes and for a bounded share of the time; the others count in full, as an upper estimate.
class MemoryMeter {
 public:
  static constexpr Bytes largest_to_walk = gibibyte;

  // Sets the used and swapped memory and the peak so far, as far as they are known now.
  void measure(const Dir& proc, const ProcessSet& processes, Timestamp now, Reading& reading);

  // `resident` is the most that any one process has had, as getrusage tells once it has ended.
  void note_high_water(Bytes resident);

  [[nodiscard]] Figure peak() const { return peak_; }
  [[nodiscard]] bool peak_is_upper_estimate() const { return peak_is_upper_estimate_; }

 private:
  struct Seen {
    ProcessMemory memory;
    Bytes most_mapped = 0;
    std::uint64_t page_faults = 0;
    Bytes resident_bytes = -1;
  };
  // A process's own high-water mark rose to `used`, above what it held before and after.
  struct Spike {
    Bytes used;
    Bytes before;
    Bytes after;
  };
  struct Total {
    Bytes used = 0;
    bool upper_estimate = false;
  };

  bool read_changed(const Dir& proc, const ProcessSet& processes, std::vector<Spike>& spikes);
  Total walk(const Dir& proc, Timestamp now);
  void raise_peak(Total candidate);

  std::map<pid_t, Seen> seen_;
  CpuBudget budget_{0.0025, 0.2};
  Total total_;
  bool total_is_current_ = true;
  Bytes most_resident_walked_ = 0;
  Bytes most_mapped_ = 0;
  Figure peak_;
  bool peak_is_upper_estimate_ = false;
};

}  // namespace crossjack
