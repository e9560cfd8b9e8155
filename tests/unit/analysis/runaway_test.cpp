#include "model/runaway.h"

#include "analysis/live/live.h"
#include "analysis/usage/facts.h"
#include "analysis/usage/job_row.h"
#include "analysis/usage/totals.h"
#include "jobs.h"

namespace crossjack::test {
namespace {

// As sacct gives it 30 days after its start.
Run still_running(Figure limit = 12 * hour, Seconds elapsed = 30 * day) {
  Run run = ending(finished_run("7", elapsed, 64), JobState::running, limit);
  run.ended_at.reset();
  run.recorded_at = later;
  return run;
}

Run closed_by_sacctmgr() {
  Run run = finished_run("7", 0, 64);
  run.steps = {{.name = "0", .state = JobState::completed, .started_at = t0 + 600, .ended_at = t0}};
  return run;
}

Run forgotten() {
  Run run = ending(finished_run("7", 3 * day, 64), JobState::unknown);
  run.elapsed_seconds.reset();
  return run;
}

NodeUsage two_busy_hours() {
  NodeUsage usage = steady_usage("7", "n1", {t0, t0 + 2 * hour}, 32);
  usage.steps = {{.name = "batch", .started_at = t0, .ended_at = t0 + 2 * hour, .complete = true}};
  return usage;
}

TEST(Runaway, IsOnlyAJobFarPastItsLimit) {
  EXPECT_TRUE(is_runaway(still_running(), later));
  EXPECT_FALSE(is_runaway(still_running(29 * day), later));             // OverTimeLimit
  EXPECT_FALSE(is_runaway(still_running(12 * hour, 2 * hour), later));  // Long suspended
  EXPECT_TRUE(is_runaway(still_running(12 * hour, 2 * hour), later + day));
  EXPECT_FALSE(is_runaway(still_running(std::nullopt), later));
  EXPECT_FALSE(is_runaway(ending(still_running(), JobState::suspended, hour), later));
}

TEST(Runaway, TopListsItOnlyIfAnAgentSeesIt) {
  const auto run = still_running();
  const auto view = [&](std::vector<LiveNode> nodes, bool by_id) {
    const auto unheard = [](const std::string& /*node*/) { return Heard{}; };
    return live_view_of({live_job_of(&run, std::move(nodes), unheard, later)}, by_id, {}, later);
  };
  EXPECT_THAT(view({}, false).jobs, IsEmpty());
  EXPECT_THAT(view({}, false).notes, ElementsAre(HasSubstr("leaves out 1 job")));
  EXPECT_EQ(view({}, true).jobs.at(0).elapsed_seconds, std::nullopt);
  EXPECT_EQ(view({{.name = "n1", .sample_time = later}}, false).jobs.at(0).state, JobState::running);
}

TEST(Runaway, ItsHoursAreUnknown) {
  for (const auto& run : {still_running(), closed_by_sacctmgr(), forgotten()}) {
    const Report report = report_of(run);
    EXPECT_EQ(report.elapsed_seconds, std::nullopt) << name_of(run.state);
    EXPECT_EQ(core_hours(report), std::nullopt);
    EXPECT_EQ(report.energy.watt_hours, std::nullopt);
    EXPECT_THAT(report.notes, ElementsAre(HasSubstr("core-hours are unknown")));
    EXPECT_EQ(amounts_of(report).core_hours, 0);
    EXPECT_EQ(totals_of({report}, {}).untimed, 1);
    EXPECT_TRUE(std::isnan(alerts::facts_from(run, nullptr).elapsed));
    EXPECT_TRUE(std::isnan(alerts::facts_from(run, report, nullptr).elapsed));
  }
  EXPECT_THAT(report_of(still_running()).notes.at(0), HasSubstr("`sacctmgr show runawayjobs`"));
}

TEST(Runaway, AnEndThatAgentsMeasuredIsUsed) {
  for (const auto& run : {still_running(), closed_by_sacctmgr(), forgotten()}) {
    const Report report = report_of(run, {two_busy_hours()});
    EXPECT_EQ(report.end_time, t0 + 2 * hour) << name_of(run.state);
    EXPECT_EQ(core_hours(report), 128);
    EXPECT_EQ(report.cpu.efficiency, 0.5);
    EXPECT_EQ(report.coverage, 1);
    const auto facts = alerts::facts_from(run, report, nullptr);
    EXPECT_EQ(facts.core_seconds(), 128 * hour);
    EXPECT_EQ(facts.ended_at, t0 + 2 * hour);
  }
}

TEST(Runaway, AnAgentThatFellSilentGivesNoEnd) {
  NodeUsage usage = two_busy_hours();
  usage.ended_at.reset();
  usage.complete = false;
  EXPECT_EQ(report_of(still_running(), {usage}).elapsed_seconds, std::nullopt);
}

TEST(Runaway, AJobThatAnAgentSeesRunningIsNone) {
  NodeUsage usage = steady_usage("7", "n1", {t0, later - 10}, 32);
  usage.ended_at.reset();
  usage.complete = false;
  const Report report = report_of(still_running(), {usage});
  EXPECT_EQ(report.elapsed_seconds, 30 * day);
  EXPECT_EQ(alerts::facts_from(still_running(), report, nullptr).elapsed, 30 * day);
}

TEST(Runaway, AJobOfNoTimeIsNone) { EXPECT_EQ(report_of(finished_run("7", 0)).elapsed_seconds, 0); }

}  // namespace
}  // namespace crossjack::test
