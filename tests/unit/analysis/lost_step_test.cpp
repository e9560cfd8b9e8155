#include <nlohmann/json.hpp>

#include "analysis/sizing/history.h"
#include "analysis/usage/facts.h"
#include "analysis/usage/job_row.h"
#include "jobs.h"
#include "output/export/usage_document.h"

namespace crossjack::test {
namespace {

constexpr Seconds ten_hours = 10 * hour;

StepRecord gathered(const char* name, Seconds from, Seconds to, Seconds cpu_seconds = 1) {
  return {.name = name,
          .started_at = t0 + from,
          .ended_at = t0 + to,
          .tasks = 1,
          .cpu_seconds = cpu_seconds,
          .largest_task_bytes = gibibyte};
}

StepRecord ungathered(const char* name, Seconds from, Seconds to = ten_hours) {
  return {.name = name, .started_at = t0 + from, .ended_at = t0 + to};
}

StepRecord idle_batch() { return gathered("batch", 0, ten_hours); }

// As sacct gives it, with the CPU time of the steps that it shows.
Run run_of_steps(std::vector<StepRecord> steps) {
  Run run = finished_run("7", ten_hours, 64, 256 * gibibyte);
  run.submission.script = "/home/ann/fit.sh";
  run.steps = std::move(steps);
  run.cpu_seconds.reset();
  for (const StepRecord& step : run.steps) add_to(run.cpu_seconds, step.cpu_seconds);
  return run;
}

nlohmann::json exported(const Run& run, const Report& report) {
  return nlohmann::json::parse(views::usage_document(run, report, true).json);
}

TEST(LostStep, LeavesTheSchedulersFiguresUnknown) {
  for (const auto& [run, named] : {
           std::pair(run_of_steps({idle_batch(), gathered("0", 0, 300), ungathered("1", 300)}), "step 1"),
           std::pair(run_of_steps({ungathered("batch", 0), gathered("0", 0, 300)}), "the batch step"),
           std::pair(run_of_steps({idle_batch(), gathered("3", 9 * hour, ten_hours)}), "step 0"),
           std::pair(run_of_steps({gathered("0", 9 * hour, ten_hours)}), "the batch step"),
       }) {
    const Report report = report_of(run);
    EXPECT_EQ(report.cpu.seconds, std::nullopt) << named;
    EXPECT_EQ(report.memory.peak_bytes, std::nullopt);
    EXPECT_THAT(report.notes, ElementsAre(HasSubstr(named)));
    EXPECT_THAT(advice(report), IsEmpty());
    EXPECT_EQ(amounts_of(report).idle_core_hours(), std::nullopt);
    EXPECT_EQ(advise_from_history(report, Runs(3, &report), {}).request.memory_bytes, std::nullopt);
    for (const auto& facts : {alerts::facts_from(run, nullptr), alerts::facts_from(run, report, nullptr)})
      EXPECT_TRUE(std::isnan(facts.cpu_seconds) && std::isnan(facts.used_bytes));
    EXPECT_FALSE(exported(run, report).contains("TotalCpu"));
  }
}

TEST(LostStep, LeavesTheAgentsFiguresStanding) {
  const auto run = run_of_steps({idle_batch(), gathered("0", 0, 300), ungathered("1", 300)});
  const Report report = report_of(run, {steady_usage("7", "n1", {t0, t0 + ten_hours}, 60)});
  EXPECT_EQ(report.cpu.seconds, 60 * ten_hours);
  EXPECT_THAT(report.notes, IsEmpty());
  EXPECT_EQ(exported(run, report).at("TotalCpu"), 60 * ten_hours);
}

TEST(LostStep, IsNoFalseAlarm) {
  StepRecord without_memory = gathered("0", 0, hour, 0.002);
  without_memory.largest_task_bytes.reset();
  for (const auto& run : {
           run_of_steps({idle_batch(), ungathered("extern", 0)}),
           run_of_steps({idle_batch(), ungathered("0", 0, 3), gathered("1", 3, hour)}),
           run_of_steps({idle_batch(), without_memory}),
           run_of_steps({idle_batch(), gathered("5", 10, hour)}),
           run_of_steps({idle_batch(), gathered("1", hour, ten_hours)}),
           run_of_steps({idle_batch(), gathered("1", 3 * hour, ten_hours, 64 * 7 * hour)}),
           part_of(run_of_steps({gathered("3", 9 * hour, ten_hours)}), "7+1"),
       }) {
    const Report report = report_of(run);
    EXPECT_EQ(report.cpu.seconds, run.cpu_seconds);
    EXPECT_NE(report.memory.peak_bytes, std::nullopt);
    EXPECT_THAT(report.notes, IsEmpty());
  }
}

TEST(History, AnUpperEstimateOfMemorySaysSo) {
  auto run = run_of_steps({idle_batch(), gathered("0", 0, ten_hours, 60 * ten_hours)});
  run.steps[1].tasks = 64;
  const Report report = report_of(run);
  EXPECT_THAT(advise_from_history(report, Runs(3, &report), {}).reasons,
              testing::Contains(HasSubstr("needed at most 65 GiB")));
}

}  // namespace
}  // namespace crossjack::test
