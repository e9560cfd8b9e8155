#include "model/run_versions.h"

#include <gtest/gtest.h>

#include "support.h"

namespace crossjack::test {
namespace {

Run run_of_two_steps() {
  Run run = finished_run("7", hour);
  run.has_all_steps = true;
  run.cpu_seconds = 3000;
  run.steps = {{.name = "batch", .started_at = t0, .ended_at = t0 + hour, .cpu_seconds = 100},
               {.name = "0", .started_at = t0, .ended_at = t0 + 3000, .cpu_seconds = 2900}};
  return run;
}

TEST(RunVersions, AReadingWithoutSomeStepsKeepsThoseThatAreStored) {
  const auto stored = run_of_two_steps();
  auto reading = stored;
  reading.steps.pop_back();
  reading.cpu_seconds = 100;

  const auto kept = with_what_is_known(reading, stored);

  EXPECT_EQ(kept.cpu_seconds, 3000);
  EXPECT_TRUE(confirms(kept, stored));
}

TEST(RunVersions, UnknownGpusDoNotBecomeNoneWhenASiteBeginsToTrackThem) {
  auto stored = run_of_two_steps();
  stored.gpus.reset();
  auto reading = stored;
  reading.gpus = 0;

  EXPECT_EQ(with_what_is_known(reading, stored).gpus, std::nullopt);
}

TEST(RunVersions, ALongStepWithoutFiguresIsAwaitedForADay) {
  auto run = run_of_two_steps();
  run.steps.back() = {.name = "0", .started_at = t0, .ended_at = run.ended_at};

  run.recorded_at = t0 + 2 * hour;
  EXPECT_FALSE(is_final(run));
  run.recorded_at = t0 + 2 * day;
  EXPECT_TRUE(is_final(run));
}

}  // namespace
}  // namespace crossjack::test
