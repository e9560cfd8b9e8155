#include <random>

#include "support.h"

namespace crossjack::test {
namespace {

struct Memory {
  double used;
  double cache;
  double mark;
  double io = 0;
};

double peak_after(std::initializer_list<Memory> samples) {
  Tally tally;
  Timestamp now = t0;
  for (const Memory& memory : samples) {
    Sample sample;
    sample.reading["memory_used_bytes"] = memory.used;
    sample.reading["memory_cache_bytes"] = memory.cache;
    sample.reading["memory_high_water_bytes"] = memory.mark;
    sample.reading["write_bytes"] = memory.io;
    accumulate(tally, nullptr, sample, {now += 30, 0, t0});
  }
  return known(tally.memory_peak());
}

TEST(MemoryPeak, CatchesASpikeBetweenSamples) { EXPECT_EQ(peak_after({{1, 0, 1}, {1, 0, 300}}), 300); }

TEST(MemoryPeak, LeavesOutCache) {
  EXPECT_EQ(peak_after({{1, 0, 1}, {1, 400, 401, 400}, {0, 0, 401, 400}}), 1);
}

TEST(MemoryPeak, ACacheFigureThatLagsIsPutRightLater) {
  EXPECT_EQ(peak_after({{1, 150, 201, 200}, {1, 400, 401, 400}}), 1);
}

TEST(MemoryPeak, LaterCacheDoesNotEraseASpike) {
  EXPECT_EQ(peak_after({{1, 0, 300}, {1, 400, 401, 400}}), 300);
}

TEST(MemoryPeak, CacheThatIsLongGoneDoesNotHideASpike) {
  EXPECT_EQ(peak_after({{1, 400, 401, 400}, {1, 0, 401, 400}, {1, 0, 500, 400}}), 500);
}

TEST(MemoryPeak, CacheThatComesAndGoesAgainIsStillCache) {
  EXPECT_EQ(peak_after({{1, 400, 401, 400}, {1, 0, 401, 400}, {1, 0, 405, 804}}), 5);
}

TEST(Accumulate, ANodesCounterStartsAtZeroAndSurvivesAReset) {
  Tally tally;
  Timestamp now = t0;
  for (const double reading : {1000, 1500, 20, 50}) {
    Sample sample;
    sample.reading["node_nfs_read_bytes"] = reading;
    accumulate(tally, nullptr, sample, {++now, 0, t0});
  }
  EXPECT_EQ(tally.value("node_nfs_read_bytes"), 530);
}

TEST(Accumulate, TotalsAreExactWhicheverReadingsAreLost) {
  std::mt19937 random(6);
  for (int round = 0; round < 200; ++round) {
    Tally tally;
    Timelines timelines;
    double total = 0;
    Seconds unmeasured = 0;
    int last = 0;
    for (int i = 1; i <= 100; ++i) {
      total += static_cast<double>(random() % 60);
      if (i < 100 && random() % 3 == 0) continue;
      Sample sample;
      sample.reading["cpu_seconds"] = total;
      accumulate(tally, &timelines, sample, {t0 + 30 * i, t0 + 30 * i - 62, t0});
      if (i - last > 2) unmeasured += 30 * (i - last);
      last = i;
    }
    const Stat cpu = tally.stats["cpu_seconds"].value_or(Stat{});
    EXPECT_EQ(cpu.value, total);
    EXPECT_EQ(cpu.seconds, 3000 - unmeasured);
    EXPECT_LT(known(cpu.peak), 2);
  }
}

}  // namespace
}  // namespace crossjack::test
