#include <random>

#include "analysis/findings/sizing.h"
#include "jobs.h"
#include "support.h"

namespace crossjack::test {
namespace {

using Lines = std::vector<std::string>;

// Each finding's rule, followed by its lines without "#SBATCH ".
Lines advice(const Report& report) {
  Lines lines;
  for (const Finding& finding : report.findings) {
    lines.push_back(finding.rule);
    for (const std::string& line : finding.fix) lines.back() += line.substr(7);
  }
  return lines;
}

Lines advice(const Run& run, double busy, Bytes memory = mebibyte) {
  return advice(report_of(run, {steady_usage(run.raw_id, "n1", allocation_span(run, later), busy, memory)}));
}

Run ending(Run run, const std::string& state, Figure limit = std::nullopt) {
  run.state = state;
  run.time_limit_seconds = limit;
  return run;
}

TEST(Findings, AGoodJobHasNone) {
  EXPECT_THAT(
      advice(ending(finished_run("1", hour, 8, 8 * gibibyte), "COMPLETED", 2 * hour), 7.6, 6 * gibibyte),
      IsEmpty());
}

TEST(Findings, SerialCode) {
  EXPECT_THAT(advice(finished_run("1", 20, 2, 256 * mebibyte), 1),
              ElementsAre("serial-code --cpus-per-task=1 --ntasks=1"));
}

TEST(Findings, FewerCpusKeepTheMemoryThatCameWithThem) {
  EXPECT_THAT(advice(finished_run("1", hour, 8, 32 * gibibyte), 1, 20 * gibibyte),
              ElementsAre("serial-code --cpus-per-task=1 --ntasks=1 --mem=24G"));
}

TEST(Findings, IdleCpusInTheJobsOwnTasks) {
  auto run = finished_run("1", hour, 16, gibibyte);
  EXPECT_THAT(advice(run, 4, 900 * mebibyte), ElementsAre("idle-cpus --cpus-per-task=4 --ntasks=1 --mem=1G"));
  run.steps = {{.name = "0", .tasks = 4}};
  EXPECT_THAT(advice(run, 4, 900 * mebibyte), ElementsAre("idle-cpus --cpus-per-task=1 --ntasks=4 --mem=1G"));
}

TEST(Findings, ASiblingHyperthreadIsNotTheUsersFault) {
  auto run = finished_run("1", 100, 2);
  run.requested_cpus = 1;
  EXPECT_THAT(advice(run, 1), IsEmpty());
}

TEST(Findings, TooMuchMemoryOnlyOnceTheJobHasCompleted) {
  const auto run = finished_run("1", hour, 1, 64 * gibibyte);
  EXPECT_THAT(advice(run, 1, 9 * gibibyte), ElementsAre("too-much-memory --mem=11G"));
  EXPECT_THAT(advice(ending(run, "CANCELLED"), 1, 9 * gibibyte), IsEmpty());
}

TEST(Findings, TooMuchTime) {
  EXPECT_THAT(advice(ending(finished_run("1", hour), "COMPLETED", 2 * day), 1),
              ElementsAre("too-much-time --time=01:30:00"));
}

TEST(Findings, FailuresAskForDouble) {
  EXPECT_THAT(advice(ending(finished_run("1", hour, 4, 4 * gibibyte), "OUT_OF_MEMORY", day), 1),
              ElementsAre("out-of-memory --mem=8G"));
  EXPECT_THAT(advice(ending(finished_run("1", 18 * hour), "TIMEOUT", 18 * hour), 1),
              ElementsAre("timeout --time=1-12:00:00"));
}

TEST(Findings, AnArraysAdviceFitsItsLargestTask) {
  const auto with_peaks = [](Bytes first, Bytes second) {
    return advice(report_job(job_of("40",
                                    {part_of(finished_run("41", 100, 1, 64 * gibibyte), "40_1"),
                                     part_of(finished_run("40", 100, 1, 64 * gibibyte), "40_2")},
                                    {steady_usage("41", "n1", {t0, t0 + 100}, 1, first),
                                     steady_usage("40", "n1", {t0, t0 + 100}, 1, second)})));
  };
  EXPECT_THAT(with_peaks(9 * gibibyte, gibibyte), ElementsAre("too-much-memory --mem=11G"));
  EXPECT_THAT(with_peaks(gibibyte, 60 * gibibyte), IsEmpty());
}

Run accounted(Run run, double busy, double tasks, Bytes task_bytes) {
  run.cpu_seconds = busy * run.elapsed_seconds.value_or(0);
  run.steps = {{.name = "0",
                .nodes = static_cast<double>(nodes_of(run).size()),
                .tasks = tasks,
                .largest_task_bytes = task_bytes}};
  return run;
}

TEST(Findings, FewerCpusForAnArrayKeepTheMemoryOfItsLargestTask) {
  const auto task = [](const char* raw_id, const char* id, Bytes peak) {
    return part_of(accounted(finished_run(raw_id, hour, 4, 16 * gibibyte), 1, 1, peak), id);
  };
  EXPECT_THAT(
      advice(report_job(job_of("10", {task("11", "10_1", 4 * gibibyte), task("10", "10_2", 10 * gibibyte)}))),
      ElementsAre("serial-code --cpus-per-task=1 --ntasks=1 --mem=12G"));
}

TEST(Findings, AnArrayIsNotSizedWhileTasksAreQueued) {
  auto queued = part_of(finished_run("50", 0), "50_[2-1000]");
  queued.started_at = queued.ended_at = std::nullopt;
  EXPECT_THAT(
      advice(report_job(job_of(
          "50",
          {part_of(accounted(finished_run("51", hour, 1, 8 * gibibyte), 1, 1, mebibyte), "50_1"), queued}))),
      IsEmpty());
}

TEST(Findings, FewerNodesGetTheMemoryOfAll) {
  EXPECT_THAT(advice(report_of(accounted(on_nodes(finished_run("20", hour, 64, 256 * gibibyte), "n[1-4]"), 4,
                                         4, 2 * gibibyte))),
              ElementsAre("idle-cpus --cpus-per-task=2 --ntasks=4 --nodes=1", "too-much-memory --mem=10G"));
}

TEST(Findings, AGpuJobKeepsItsNodesAndTasks) {
  auto run = accounted(on_nodes(finished_run("30", hour, 64, 8 * gibibyte), "n[1-2]"), 1, 8, 800 * mebibyte);
  run.gpus = 8;
  EXPECT_THAT(advice(report_of(run)), ElementsAre("idle-cpus --cpus-per-task=1 --ntasks=8 --mem=4G"));
}

TEST(Findings, RoundingToWholeTasksNeverAdvisesTheSameRequest) {
  EXPECT_THAT(advice(report_of(accounted(finished_run("40", hour, 16, gibibyte), 7.5, 8, 100 * mebibyte))),
              ElementsAre("idle-cpus --cpus-per-task=1 --ntasks=8 --mem=1000M"));
  EXPECT_THAT(advice(report_of(accounted(finished_run("40", hour, 16, gibibyte), 9, 8, 100 * mebibyte))),
              IsEmpty());
}

TEST(Findings, APeakThatOnlySacctSawIsNotAdvisedAway) {
  NodeUsage usage = steady_usage("1", "n1", {t0, t0 + hour - 30}, 1);
  usage.complete = false;
  usage.ended_at = t0 + hour;
  EXPECT_THAT(
      advice(report_of(accounted(finished_run("1", hour, 1, 8 * gibibyte), 1, 1, 7 * gibibyte), {usage})),
      IsEmpty());
}

TEST(Findings, AdviceAlwaysFitsTheJobAndIsNotAdvisedAgain) {
  std::mt19937 random(7);
  int advised = 0;
  for (int round = 0; round < 500; ++round) {
    const Bytes peak =
        std::ldexp(static_cast<double>(1 + random() % 1000), static_cast<int>(15 + random() % 15));
    const auto elapsed = static_cast<Seconds>(10 + random() % 200'000);
    auto run =
        ending(finished_run("1", elapsed, 1,
                            std::ceil(peak / gibibyte * static_cast<double>(1 + random() % 9)) * gibibyte),
               "COMPLETED", elapsed * static_cast<double>(1 + random() % 9));
    for (const Finding& finding :
         report_of(run, {steady_usage("1", "n1", {t0, t0 + elapsed}, 1, peak)}).findings) {
      const bool memory = finding.rule == "too-much-memory";
      EXPECT_GE(finding.amount, memory ? 1.2 * peak : 1.5 * elapsed);
      (memory ? run.memory_bytes : run.time_limit_seconds) = finding.amount;
      ++advised;
    }
    EXPECT_THAT(advice(run, 1, peak), IsEmpty());
  }
  EXPECT_GT(advised, 300);
}

}  // namespace
}  // namespace crossjack::test
