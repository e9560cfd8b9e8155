
#include "jobs.h"
#include "support.h"

namespace crossjack::test {
namespace {

Run shifted(Run run, Seconds by, JobState state = JobState::completed) {
  run.state = state;
  run.submitted_at += by;
  add_to(run.started_at, by);
  add_to(run.ended_at, by);
  return run;
}

TEST(Report, AddsUpANodesSuccessiveCgroups) {
  const Report report = report_of(on_nodes(finished_run("14", 100, 2), "n[1-2]"),
                                  {steady_usage("14", "n1", {t0, t0 + 100}, 0.05),
                                   steady_usage("14", "n2", {t0 + 10, t0 + 13}, 1, 9 * mebibyte),
                                   steady_usage("14", "n2", {t0 + 50, t0 + 52}, 1, 7 * mebibyte)});
  EXPECT_DOUBLE_EQ(known(report.cpu.seconds), 10);
  EXPECT_DOUBLE_EQ(known(report.cpu.efficiency), 0.05);
  EXPECT_EQ(report.memory.peak_bytes, 10 * mebibyte);
  EXPECT_EQ(report.memory.fullest_node_bytes, 9 * mebibyte);
  EXPECT_EQ(report.coverage, 1);
}

TEST(Report, ANodeThatRanNothingIsUnusedOnlyIfItWasWatched) {
  const auto run = on_nodes(finished_run("1", 100, 2), "n[1-2]");
  const std::vector usages{steady_usage("1", "n1", {t0, t0 + 100}, 1)};
  const Report watched = report_of(run, usages);
  EXPECT_EQ(watched.nodes.at(1).status, "unused");
  EXPECT_EQ(watched.nodes.at(1).cpu.seconds, 0);
  EXPECT_EQ(watched.cpu.efficiency, 0.5);

  const Report silent = report_of(run, usages, {"n2"});
  EXPECT_EQ(silent.nodes.at(1).status, "unknown");
  EXPECT_EQ(silent.nodes.at(1).cpu.seconds, std::nullopt);
  EXPECT_EQ(silent.coverage, 0.5);
  EXPECT_EQ(silent.cpu.efficiency, 1);
  EXPECT_THAT(silent.findings, IsEmpty());
}

TEST(Report, AStepThatNoAgentSawIsNotIdleness) {
  auto run = on_nodes(finished_run("1", 100, 2), "n[1-2]");
  run.steps = {{.name = "0", .node_list = "n2", .started_at = t0, .ended_at = t0 + 100}};
  EXPECT_EQ(report_of(run, {steady_usage("1", "n1", {t0, t0 + 100}, 1)}).nodes.at(1).status, "unknown");
}

TEST(Report, ANodeThatDiedKeepsItsUsageWithLessCoverage) {
  NodeUsage usage = steady_usage("1", "n1", {t0, t0 + 60}, 1);
  usage.ended_at.reset();
  usage.complete = false;
  const Report report = report_of(finished_run("1", 100), {usage}, {"n1"});
  EXPECT_EQ(report.cpu.seconds, 60);
  EXPECT_EQ(report.cpu.efficiency, 1);
  EXPECT_NEAR(known(report.coverage), 0.6, 0.001);
  const auto cpu = report.timeline.value_or(Chart{}).series["cpus_busy"];
  EXPECT_NEAR(known(cpu.at(10)), 1, 0.01);
  EXPECT_EQ(cpu.at(40), std::nullopt);
}

TEST(Report, WhereAnAgentMissedTheEndTheSchedulersLargerTotalWins) {
  NodeUsage usage = steady_usage("1", "n1", {t0, t0 + 60}, 1);
  usage.complete = false;
  usage.ended_at = t0 + 80;
  auto run = finished_run("1", 80);
  run.cpu_seconds = 79;
  const Report report = report_of(run, {usage});
  EXPECT_EQ(report.cpu.seconds, 79);
  EXPECT_EQ(report.sources.at("cpu"), "scheduler");
  EXPECT_EQ(report.sources.at("memory"), "agent");
}

TEST(Report, ARunningJobIsNotChargedForTheSampleThatIsYetToCome) {
  auto run = finished_run("1", 100);
  run.state = JobState::running;
  run.ended_at.reset();
  run.recorded_at = t0 + 100;
  NodeUsage usage = steady_usage("1", "n1", {t0, t0 + 80}, 1);
  usage.ended_at.reset();
  usage.complete = false;
  Job job = job_of("1", {run}, {usage}, {}, t0 + 100);
  job.parts[0][0].watches["n1"].live = true;
  EXPECT_EQ(report_job(job).coverage, 1);
  EXPECT_EQ(report_job(job).cpu.efficiency, 1);
}

TEST(Report, AnInstantJobIsJudgedByItsOwnLength) {
  const Report report = report_of(finished_run("1", 0), {steady_usage("1", "n1", {t0 + 0.7, t0 + 0.8}, 0.5)});
  EXPECT_EQ(report.coverage, 1);
  EXPECT_NEAR(known(report.cpu.efficiency), 0.5, 0.001);
}

TEST(Report, SuspensionIsNotIdleness) {
  auto run = finished_run("1", 4 * hour);
  run.elapsed_seconds = hour;
  EXPECT_EQ(report_of(run, {steady_usage("1", "n1", {t0, t0 + 4 * hour}, 0.25)}).cpu.efficiency, 1);
}

TEST(Report, ALeftoverCgroupDoesNotStretchTheJob) {
  NodeUsage usage = steady_usage("1", "n1", {t0, t0 + 1000}, 0.1);
  usage.ended_at.reset();
  usage.complete = false;
  const Report report = report_of(finished_run("1", 100), {usage});
  EXPECT_EQ(report.coverage, 1);
  EXPECT_EQ(report.cpu.efficiency, 1);
}

TEST(Report, UnevenNodesAreJudgedByTheirOwnShares) {
  std::vector usages{steady_usage("1", "n1", {t0, t0 + 100}, 6), steady_usage("1", "n2", {t0, t0 + 100}, 1)};
  usages[0].tally.stats["cpus"] = Stat{6, 6};
  usages[1].tally.stats["cpus"] = Stat{2, 2};
  const Report report = report_of(on_nodes(finished_run("1", 100, 8), "n[1-2]"), usages);
  EXPECT_EQ(report.nodes.at(0).cpu.efficiency, 1);
  EXPECT_EQ(report.nodes.at(1).cpu.efficiency, 0.5);
}

TEST(Report, FromTheSchedulerAloneCoverageIsUnknownAndManyTasksAreAnUpperEstimate) {
  auto run = finished_run("1", 100, 8, 16000 * mebibyte);
  run.cpu_seconds = 400;
  run.steps = {
      {.name = "0", .started_at = t0, .ended_at = t0 + 50, .tasks = 8, .largest_task_bytes = 1900 * mebibyte},
      {.name = "1", .started_at = t0 + 50, .ended_at = t0 + 100, .tasks = 1, .largest_task_bytes = gibibyte}};
  const Report report = report_of(run);
  EXPECT_EQ(report.coverage, std::nullopt);
  EXPECT_EQ(report.cpu.efficiency, 0.5);
  EXPECT_DOUBLE_EQ(known(report.memory.efficiency), 0.95);
  EXPECT_TRUE(report.memory.upper_estimate);
}

TEST(Report, ImpossibleCpuTimeIsLeftOut) {
  auto run = finished_run("1", 30 * minute, 2);
  run.cpu_seconds = 40 * hour;
  EXPECT_EQ(report_of(run).cpu.seconds, std::nullopt);
  EXPECT_THAT(report_of(run).notes, ElementsAre(HasSubstr("more than the job's CPUs can give")));
}

TEST(Report, ExplainsWhySacctShowsMoreMemory) {
  auto run = finished_run("1", 100, 1, 32 * gibibyte);
  run.steps = {{.name = "batch", .largest_task_bytes = 16 * gibibyte}};
  NodeUsage usage = steady_usage("1", "n1", {t0, t0 + 100}, 1, 2 * gibibyte);
  usage.tally.stats["memory_cache_bytes"] = Stat{0, 14 * gibibyte};
  const Report report = report_of(run, {usage});
  EXPECT_EQ(report.memory.peak_bytes, 2 * gibibyte);
  EXPECT_THAT(report.notes, ElementsAre(HasSubstr("16 GiB of memory because they count page cache")));
}

TEST(Join, EachRunOfARequeuedJobGetsItsOwnUsageDespiteASkewedClock) {
  NodeUsage second = steady_usage("42", "n1", {t0 + 2 * hour - 500, t0 + 3 * hour - 500}, 0.5);
  second.clock_offset = 500;
  const Report report = report_job(job_of(
      "42",
      {shifted(finished_run("42", hour), 2 * hour), shifted(finished_run("42", hour), 0, JobState::requeued)},
      {steady_usage("42", "n1", {t0 - 20, t0 + hour - 20}, 1), second}));
  ASSERT_EQ(report.runs.size(), 2);
  EXPECT_EQ(report.runs[0].cpu.seconds, hour);
  EXPECT_EQ(report.runs[1].cpu.seconds, hour / 2);
  EXPECT_EQ(report.elapsed_seconds, 2 * hour);
  EXPECT_EQ(report.cpu.efficiency, 0.75);
  EXPECT_EQ(report.state, JobState::completed);
}

TEST(Join, AReusedIdMeansTheNewestJobAndOnlyItsUsage) {
  const Report report =
      report_job(job_of("42", {shifted(finished_run("42", 60), -300 * day), finished_run("42", 10)},
                        {steady_usage("42", "n1", {t0 - 300 * day, t0 - 300 * day + 60}, 1),
                         steady_usage("42", "n1", {t0, t0 + 10}, 1)}));
  EXPECT_THAT(report.runs, IsEmpty());
  EXPECT_EQ(report.cpu.seconds, 10);
}

TEST(Join, AnArrayIsFoundWholeByItsIdAndEachTaskByEitherOfItsOwn) {
  auto queued = part_of(finished_run("40", 0), "40_[11-99%2]");
  queued.started_at = queued.ended_at = std::nullopt;
  const std::vector records{part_of(finished_run("48", 10), "40_10"), part_of(finished_run("47", 10), "40_7"),
                            queued, shifted(part_of(finished_run("45", 10), "40_3"), -300 * day)};
  const Report array = report_job(job_of("40", records));
  EXPECT_THAT(array.parts,
              ElementsAre(testing::Field(&Report::id, "40_7"), testing::Field(&Report::id, "40_10"),
                          testing::Field(&Report::id, queued.id)));
  EXPECT_EQ(array.end_time, std::nullopt);
  for (const char* id : {"47", "40_7"}) EXPECT_EQ(report_job(job_of(id, records)).raw_id, "47");
  EXPECT_EQ(job_of("40_12", records).id, queued.id);
  EXPECT_FALSE(select_job(records, "40_100", later));
}

TEST(Join, AWrongClusterOrNodeNameIsPointedOut) {
  NodeUsage other_cluster = steady_usage("1", "n1", {t0, t0 + 10}, 1);
  other_cluster.key.cluster = "a";
  EXPECT_THAT(report_of(finished_run("1", 10), {other_cluster}, {"n1"}).notes,
              ElementsAre(HasSubstr("agent.cluster")));
  EXPECT_THAT(report_of(finished_run("1", 10), {steady_usage("1", "host", {t0, t0 + 10}, 1)}, {"n1"}).notes,
              ElementsAre(HasSubstr("agent.node")));
  EXPECT_EQ(
      report_of(finished_run("1", 10), {steady_usage("1", "n1.example.org", {t0, t0 + 10}, 1)}).coverage, 1);
}

}  // namespace
}  // namespace crossjack::test
