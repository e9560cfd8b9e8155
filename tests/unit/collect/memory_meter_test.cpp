#include "collect/command/memory_meter.h"

#include "support.h"

namespace crossjack::test {
namespace {

// A process with 100 MiB resident, of which this much is its share.
void write_sharer(const FakeTree& proc, int pid, int page_faults, int share_mib) {
  std::string stat = fmt::format("{} (fit) S 1 0 0 0 0 0 {}", pid, page_faults);
  for (int field = 11; field <= 52; ++field) stat += " 1";
  const std::string folder = std::to_string(pid);
  proc.write({{folder + "/stat", stat},
              {folder + "/status", "VmHWM: 102400\nRssAnon: 102400\nRssFile: 0\nRssShmem: 0\nVmSwap: 0\n"},
              {folder + "/smaps_rollup", fmt::format("Pss_Anon: {}\nPss_Shmem: 0\n", share_mib * 1024)}});
}

TEST(MemoryMeter, PagesOfAProcessThatEndsDuringTheWalkCountOnce) {
  const FakeTree proc;
  ProcessSet processes({.thread_states = false});
  MemoryMeter meter;
  const auto used_at = [&](Timestamp now) {
    Reading reading;
    processes.scan(Dir(proc.path()), {10, 11});
    meter.measure(Dir(proc.path()), processes, now, reading);
    return reading["memory_used_bytes"];
  };
  write_sharer(proc, 10, 0, 50);
  write_sharer(proc, 11, 0, 50);
  EXPECT_EQ(used_at(t0), 100 * mebibyte);

  // The first ends just after its share is read, and so the second has all the pages.
  proc.remove("10/status");
  write_sharer(proc, 11, 100, 100);
  EXPECT_EQ(used_at(t0 + hour), 100 * mebibyte);
  EXPECT_EQ(meter.peak(), 100 * mebibyte);
}

}  // namespace
}  // namespace crossjack::test
