#include <random>

#include "analysis/usage/totals.h"
#include "jobs.h"
#include "output/json/portal_json.h"
#include "programs/server/job_row_keeper.h"
#include "programs/server/stored_jobs.h"
#include "schedulers/htcondor/dialect/dialect.h"
#include "stores.h"

namespace crossjack::test {
namespace {

constexpr Span all_time{0, 1e11};

struct Lister {
  explicit Lister(const TestDatabase& data, const char* rules = "")
      : jobs(data.place(), Settings(), reporter), keeper(store->job_rows, store->runs, jobs.finder, rules) {}

  void put(const crossjack::Run& run, Timestamp now = later) {
    store->runs.put_runs(std::array{run});
    keeper.update_all(now, {});
  }
  std::vector<JobRow> list(JobRowQuery query = {}) {
    query.period = all_time;
    return store->job_rows.find(query).jobs;
  }
  Lines ids(const JobRowQuery& query) {
    Lines found;
    for (const JobRow& job : list(query)) found.push_back(job.id);
    return found;
  }
  Overview overview() { return store->job_rows.overview({}, all_time, Level::user); }

  Reporter reporter{Settings()};
  StoredJobs jobs;
  Store* store = &jobs.store;
  JobRowKeeper keeper;
};

crossjack::Run random_record(std::mt19937& random, Timestamp recorded_at) {
  const auto number = random() % 30;
  const auto elapsed = static_cast<double>(random() % 200'000);
  crossjack::Run run =
      finished_run(std::to_string(100 + number), elapsed, static_cast<double>(1 + random() % 8));
  if (number < 12) run.id = fmt::format("{}_{}", 100 + number / 4 * 4, number % 4);
  run.user = number / 4 % 2 == 0 ? "ann" : "ben";
  run.uid.reset();
  run.account = random() % 4 == 0 ? "biology" : "physics";
  run.state = random() % 5 == 0 ? JobState::failed : JobState::completed;
  if (random() % 4 != 0) run.cpu_seconds = elapsed * static_cast<double>(random() % 100) / 100;
  run.recorded_at = recorded_at;
  return run;
}

TEST(JobRows, AfterAnyCorrectionsAreWhatTheLastRecordsAloneGive) {
  for (const unsigned seed : {1, 2, 3}) {
    const TestDatabase data;
    const TestDatabase fresh_data;
    Lister site(data);
    Lister fresh(fresh_data);
    std::mt19937 random(seed);
    std::map<std::string, crossjack::Run> last;
    for (int i = 0; i < 120; ++i) {
      const crossjack::Run run = random_record(random, later + i);
      site.put(last[run.raw_id] = run);
      if (i % 10 == 0) site.list();
    }
    std::vector<Report> reports;
    for (const auto& [raw_id, run] : last) {
      fresh.put(run);
      reports.push_back(report_of(run));
    }
    const auto contents = [](Lister& of) {
      std::map<std::pair<std::string, std::string>, std::tuple<std::int64_t, std::string, long>> rows;
      for (const JobRow& job : of.list())
        rows[{job.id, job.account}] = {job.parts, job.rating, std::lround(job.amounts.busy_core_hours * 1e3)};
      return rows;
    };
    EXPECT_EQ(contents(site), contents(fresh));
    const Amounts total = site.overview().total;
    const Totals expected = totals_of(reports, {});
    EXPECT_EQ(total.jobs, static_cast<double>(last.size()));
    EXPECT_NEAR(total.core_hours, known(expected.core_hours), 1e-3);
    EXPECT_NEAR(known(total.cpu_efficiency()), known(expected.cpu_efficiency), 1e-6);
    EXPECT_NEAR(total.watt_hours, known(expected.energy.watt_hours), 1e-3);
    EXPECT_EQ(site.overview().days.size(), fresh.overview().days.size());
  }
}

TEST(JobRows, PagesHoldEachJobOnceInOrderWithUnknownFiguresLast) {
  const TestDatabase data;
  Lister site(data);
  std::mt19937 random(5);
  for (int i = 0; i < 100; ++i) site.put(random_record(random, later + i));
  for (std::size_t sort = 0; sort < sort_figures.size(); ++sort) {
    for (const bool descending : {false, true}) {
      const auto all = site.list({.sort = sort, .descending = descending});
      EXPECT_TRUE(std::ranges::is_sorted(all, {}, [&](const JobRow& job) {
        const Figure figure = sort_figures[sort].of(job);
        return figure ? static_cast<float>(descending ? -*figure : *figure) : INFINITY;
      }));
      std::vector<JobRow> paged;
      for (std::size_t offset = 0; offset < all.size() + 7; offset += 7)
        for (const JobRow& job :
             site.list({.sort = sort, .descending = descending, .limit = 7, .offset = offset}))
          paged.push_back(job);
      EXPECT_TRUE(paged == all);
    }
  }
}

TEST(JobRows, HoursAreUnknownWithoutTheCountOfCpus) {
  const TestDatabase data;
  Lister site(data);
  crossjack::Run run = finished_run("7", 3600);
  run.cpus = 4;
  site.put(run);
  run = finished_run("8", 3600);
  run.cpus.reset();
  site.put(run);
  EXPECT_EQ(site.list({.search = "7"}).at(0).core_hours(), 4);
  const JobRow unknown = site.list({.search = "8"}).at(0);
  EXPECT_EQ(unknown.core_hours(), std::nullopt);
  EXPECT_THAT(views::listing_page_json({.jobs = {unknown}}), HasSubstr(R"("core_hours":null)"));
}

TEST(JobRows, AnArrayIsOneRowThatOpensToItsSpread) {
  const TestDatabase data;
  Lister site(data);
  for (int task = 0; task < 5; ++task)
    site.put(ending(
        part_of(finished_run(std::to_string(40 + task), 100.0 * (task + 1)), fmt::format("40_{}", task)),
        task == 2 ? JobState::timeout : JobState::completed));
  site.put(finished_run("50", 10));
  EXPECT_EQ(site.ids({}), (Lines{"50", "40"}));
  for (const char* search : {"40", "40_3", "43"})
    EXPECT_EQ(site.ids({.search = search}), Lines{"40"}) << search;
  EXPECT_EQ(site.ids({.search = " FI"}).size(), 2);
  EXPECT_EQ(site.ids({.search = "%"}).size(), 0);
  const JobRow whole = site.list({.state = "timeout"}).at(0);
  EXPECT_EQ(std::tie(whole.parts, whole.verdict), std::tuple(5, "1 of its 5 parts failed."));
  const JobRowPage parts = site.store->job_rows.find({.period = all_time, .parts_of = whole.key});
  EXPECT_THAT(parts.spread.at("elapsed_seconds"), ElementsAre(100, 200, 300, 400, 500));
  EXPECT_FALSE(parts.spread.contains("cpu_efficiency"));
}

TEST(JobRows, FollowLateMeasurementsAndNewRules) {
  const TestDatabase data;
  {
    Lister site(data);
    site.put(finished_run("42", 1200));
    EXPECT_EQ(site.list().at(0).amounts.cpu_efficiency(), std::nullopt);
    site.store->usages.put(std::array{steady_usage("42", "n1", {t0, t0 + 1200}, 0.5)});
    site.keeper.update_all(later, {});
    EXPECT_NEAR(known(site.overview().total.cpu_efficiency()), 0.5, 1e-4);
  }
  // The verdict holds the checksum, without which the row is taken as it is.
  data.connect()->run_script("UPDATE listings SET rating = 'old', verdict = ''");
  for (const auto& [rules, is_old] : {std::pair("", true), std::pair("new", false)}) {
    Lister site(data, rules);
    site.keeper.update_all(later, {});
    EXPECT_EQ(site.list().at(0).rating == "old", is_old);
    EXPECT_EQ(site.overview().total.jobs, 1);
  }
}

TEST(JobRows, AreTheSameInEveryProcessWhicheverWrites) {
  const TestDatabase data;
  std::array<Lister, 2> sites{Lister(data), Lister(data)};
  std::mt19937 random(8);
  for (int i = 0; i < 60; ++i) {
    sites.at(random() % 2).put(random_record(random, later + i));
    if (i % 7 == 0) sites.at(random() % 2).list();
  }
  for (const JobRowQuery& query :
       {JobRowQuery{.sort = 0}, {.scope = {.account = "biology"}}, {.state = "FAILED"}}) {
    const auto expected = Lister(data).list(query);
    EXPECT_THAT(expected, Not(IsEmpty()));
    for (Lister& site : sites) EXPECT_TRUE(site.list(query) == expected);
  }
}

TEST(JobRows, HoursGoToTheDaysOnWhichTheyWereSpent) {
  const auto days = amounts_by_day(
      {.started_at = 10.75 * day, .counted_until = 12.75 * day, .amounts = {.jobs = 1, .core_hours = 48}});
  std::vector<std::tuple<std::int64_t, double, double>> found;
  found.reserve(days.size());
  for (const auto& [number, amounts] : days) found.emplace_back(number, amounts.core_hours, amounts.jobs);
  EXPECT_THAT(found, ElementsAre(std::tuple(10, 6, 0), std::tuple(11, 24, 0), std::tuple(12, 18, 1)));
}

crossjack::Run listed_condor_run(int number, double cpus, JobState state) {
  crossjack::Run run = ending(finished_run("12.0", hour, cpus), state);
  run.scheduler = &condor::dialect;
  run.attempt.number = static_cast<std::uint32_t>(number);
  run.started_at = t0 + number * 2 * hour;
  run.ended_at = t0 + number * 2 * hour + hour;
  return run;
}

TEST(JobRows, CountEachHtcondorRunAtItsOwnSlotAndNoTimeWhileHeld) {
  const TestDatabase data;
  Lister site(data);
  site.put(listed_condor_run(0, 1, JobState::evicted));
  site.put(listed_condor_run(1, 4, JobState::held));
  crossjack::Run waiting = listed_condor_run(2, 4, JobState::held);
  waiting.started_at = waiting.ended_at = waiting.elapsed_seconds = std::nullopt;
  site.put(waiting);
  EXPECT_EQ(site.ids({.search = "12.0", .state = "HELD"}), Lines{"12.0"});
  const Overview found = site.overview();
  EXPECT_EQ(found.total.jobs, 1);
  EXPECT_NEAR(found.total.core_hours, 5, 1e-4);
  EXPECT_EQ(found.days.size(), 1);
}

TEST(JobRows, AKeyThatPassesToAnotherUserShowsNothingOfTheirs) {
  const TestDatabase data;
  Lister site(data);
  site.put(finished_run("42", hour));
  const JobRowQuery of_alice{.scope = {.owner = Owner{"alice", 1000}}};
  EXPECT_EQ(site.list(of_alice).size(), 1);
  data.connect()->run_script(
      "INSERT INTO origins VALUES (99, 2, 'lab', '', 'bob', 7); UPDATE listings SET origin = 99");
  EXPECT_TRUE(site.list(of_alice).empty());
}

TEST(Rating, GoesByWhatTheFindingsCost) {
  const auto rating_at = [](double cpus, double busy, JobState state, Figure limit) {
    return report_of(ending(finished_run("42", hour, cpus), state, limit),
                     {steady_usage("42", "n1", {t0, t0 + hour}, busy, 80 * mebibyte)})
        .rating;
  };
  EXPECT_EQ(rating_at(4, 4, JobState::completed, 1.2 * hour), "good");
  EXPECT_EQ(rating_at(4, 4, JobState::completed, 3 * day), "fair");
  EXPECT_EQ(rating_at(4, 1, JobState::completed, 1.2 * hour), "wasteful");
  EXPECT_EQ(rating_at(4, 4, JobState::failed, 1.2 * hour), "failed");
  EXPECT_EQ(report_of(finished_run("42", hour)).rating, "unrated");
  EXPECT_NE(report_of(listed_condor_run(0, 1, JobState::unknown)).rating, "failed");
  crossjack::Run held = listed_condor_run(0, 1, JobState::held);
  held.ended_at.reset();
  held.cpu_seconds = hour;
  EXPECT_NE(report_of(held).rating, "good");
  crossjack::Run with_sibling = finished_run("42", hour, 2);
  with_sibling.requested_cpus = 1;
  EXPECT_EQ(report_of(with_sibling, {steady_usage("42", "n1", {t0, t0 + hour}, 1, 80 * mebibyte)}).rating,
            "good");
}

}  // namespace
}  // namespace crossjack::test
