#include "model/resize.h"
#include "analysis/sizing/history.h"
#include "analysis/usage/facts.h"
#include "analysis/usage/job_row.h"
#include "analysis/usage/totals.h"
#include "jobs.h"

namespace crossjack::test {
namespace {

enum class Start { of_the_job, of_the_resize };  // Slurm 22.05's, and that of later releases.

StepRecord step_between(const char* name, Seconds from, Seconds to, Figure cpu_seconds, double nodes = 1) {
  return {.name = name,
          .state = cpu_seconds ? JobState::completed : JobState::resizing,
          .node_list = nodes == 1 ? "n1" : "n[1-2]",
          .started_at = t0 + from,
          .ended_at = t0 + to,
          .nodes = nodes,
          .cpu_seconds = cpu_seconds};
}

// Each node has 4 CPUs, 1 GiB and a GPU.
Run size_between(Seconds from, Seconds to, double nodes, JobState state, Start start) {
  Run run = finished_run("7", to, 4 * nodes, nodes * gibibyte);
  run.state = state;
  run.nodes = run.gpus = nodes;
  run.node_list = fmt::format("n[1-{}]", nodes);
  run.submitted_at = t0 + from;
  run.time_limit_seconds = 10 * hour;
  if (start == Start::of_the_resize)
    std::tie(run.started_at, run.elapsed_seconds) = std::pair(t0 + from, to - from);
  return run;
}

// Three nodes for an hour, two for the next, and one for two more.
std::vector<Run> shrinking(Start start) {
  return {size_between(0, hour, 3, JobState::resizing, start),
          size_between(hour, 2 * hour, 2, JobState::resizing, start),
          size_between(2 * hour, 4 * hour, 1, JobState::completed, start)};
}

std::vector<NodeUsage> shrinking_usages() {
  return {steady_usage("7", "n1", {t0, t0 + 4 * hour}, 3, 500 * mebibyte),
          steady_usage("7", "n2", {t0, t0 + 2 * hour + 0.5}, 2, 200 * mebibyte),
          steady_usage("7", "n3", {t0, t0 + hour + 0.5}, 1, 100 * mebibyte)};
}

class Resize : public testing::TestWithParam<Start> {};
INSTANTIATE_TEST_SUITE_P(Releases, Resize, testing::Values(Start::of_the_job, Start::of_the_resize));

TEST_P(Resize, EachSizeCountsForItsOwnTime) {
  const auto records = shrinking(GetParam());
  const Report report = report_job(job_of("7", records));
  EXPECT_EQ(report.elapsed_seconds, 4 * hour);
  EXPECT_EQ(report.start_time, t0);
  EXPECT_EQ(core_hours(report), 28);
  EXPECT_EQ(gpu_hours(report), 7);
  EXPECT_EQ(amounts_of(report).gpu_hours, 7);
  EXPECT_EQ(time_efficiency(report), 0.4);
  double in_facts = 0;
  for (const auto& record : records) in_facts += alerts::facts_from(record, nullptr).core_seconds();
  EXPECT_EQ(in_facts, 28 * hour);
}

TEST_P(Resize, AUsageCountsOnce) {
  const Job job = job_of("7", shrinking(GetParam()), shrinking_usages());
  const Report report = report_job(job);
  EXPECT_NEAR(known(report.cpu.seconds), 17 * hour + 1.5, 1e-6);
  EXPECT_EQ(report.cpu.allocated_seconds, 28 * hour);
  EXPECT_EQ(report.memory.peak_bytes, 800 * mebibyte);
  EXPECT_EQ(report.coverage, 1);
  EXPECT_THAT(report.notes, IsEmpty());
  ASSERT_EQ(report.runs.size(), 3);
  const auto facts = alerts::facts_from(job.parts[0][1].record, report.runs[1], nullptr);
  EXPECT_NEAR(facts.cpu_seconds, 5 * hour, 2);
  EXPECT_EQ(facts.core_seconds(), 8 * hour);
}

TEST_P(Resize, StepsThatAccountingLostMakeNoJobIdle) {
  auto records = shrinking(GetParam());
  records[0].steps = {step_between("batch", 0, hour, std::nullopt), step_between("0", 0, 60, 50)};
  records[0].steps[1].largest_task_bytes = mebibyte;
  records[0].cpu_seconds = 50;
  const Report report = report_job(job_of("7", records));
  EXPECT_EQ(report.cpu.seconds, 50);
  EXPECT_EQ(report.memory.peak_bytes, mebibyte);
  for (const Report& each : {report, report.runs.at(0)}) {
    EXPECT_EQ(each.cpu.efficiency, std::nullopt);
    EXPECT_EQ(each.memory.efficiency, std::nullopt);
    EXPECT_EQ(idle_core_hours(each), std::nullopt);
    EXPECT_EQ(amounts_of(each).idle_core_hours(), std::nullopt);
  }
  EXPECT_EQ(totals_of({report}, {}).unmeasured, 1);
  EXPECT_THAT(advise_from_history(report, Runs{&report}, {}).declined,
              HasSubstr("1 completed run changed size while running"));
  EXPECT_THAT(advice(report), IsEmpty());
  EXPECT_EQ(report.verdict, "Not all of its CPU time is on record, so its use is not judged.");
  EXPECT_THAT(report.notes, ElementsAre(HasSubstr("may have used more CPU time and memory")));
  EXPECT_TRUE(std::isnan(alerts::facts_from(records[0], nullptr).cpu_seconds));
}

TEST_P(Resize, StepsThatAreAllWithTheFirstRecordAreSharedOut) {
  auto records = shrinking(GetParam());
  records[0].steps = {step_between("batch", 0, 4 * hour, 4 * hour),
                      step_between("0", 3 * hour, 4 * hour, 3 * hour), step_between("1", 0, hour, 11 * hour)};
  records[0].steps[0].cpus = 4;
  records[0].cpu_seconds = 18 * hour;
  const Report report = report_job(job_of("7", records));
  EXPECT_EQ(report.cpu.seconds, 18 * hour);
  EXPECT_EQ(report.runs[2].cpu.seconds, 5 * hour);
  EXPECT_THAT(report.notes, IsEmpty());
  ASSERT_EQ(report.steps.size(), 3);
  EXPECT_EQ(report.steps[0].cpu.seconds, 4 * hour);
  EXPECT_EQ(report.steps[0].elapsed_seconds, 4 * hour);
}

TEST_P(Resize, AnEarlierRequeueAddsItsOwnRun) {
  auto records = shrinking(GetParam());
  auto first = size_between(-2 * hour, -60, 3, JobState::requeued, Start::of_the_resize);
  first.started_at = t0 - hour - 60;
  first.elapsed_seconds = hour;
  records.push_back(first);
  const Report report = report_job(job_of("7", records));
  EXPECT_EQ(report.elapsed_seconds, 5 * hour);
  EXPECT_EQ(core_hours(report), 40);
  EXPECT_EQ(time_efficiency(report), 0.4);
}

TEST(ResizeThenRequeue, TheRunThatWasWrittenOverTheLastSizeIsItsOwn) {
  auto mixed = size_between(hour, 6 * hour, 2, JobState::completed, Start::of_the_job);
  mixed.node_list = "n1";
  mixed.nodes = 1;
  mixed.steps = {step_between("batch", 5 * hour, 6 * hour, 10),
                 step_between("0", 5 * hour, 6 * hour, 1000, 2), step_between("1", hour, 2 * hour, 300)};
  mixed.cpu_seconds = 1310;
  const auto first = size_between(0, hour, 2, JobState::resizing, Start::of_the_job);
  auto split = mixed;
  const auto rerun = split_off_rerun(split).value_or(mixed);
  auto endless_copy = size_between(2 * hour, 50 * hour, 2, JobState::completed, Start::of_the_resize);
  endless_copy.started_at = t0 + 5 * hour;
  endless_copy.ended_at.reset();
  EXPECT_TRUE(std::isnan(alerts::facts_from(endless_copy, nullptr).elapsed));
  for (const auto& records : {std::vector{first, mixed},
                              {first, mixed, endless_copy},
                              {first, split, endless_copy, rerun},
                              {first, split, rerun},
                              {first, mixed, rerun}}) {
    const Report report = report_job(job_of("7", records));
    EXPECT_EQ(report.elapsed_seconds, 3 * hour);
    EXPECT_EQ(core_hours(report), 8 + 4 + 8);
    EXPECT_EQ(report.cpu.seconds, 1310);
    EXPECT_EQ(report.state, JobState::completed);
  }
}

}  // namespace
}  // namespace crossjack::test
