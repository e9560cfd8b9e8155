#include "model/wire/run_codec.h"
#include "store/sql/backup.h"
#include "stores.h"

namespace crossjack::test {
namespace {

using ::testing::Optional;

// Three ended jobs with their rows and a usage on each of two nodes. Job 2 was requeued.
class StoreDamage : public ::testing::Test {
 protected:
  void SetUp() override {
    runs.push_back(finished_run("2", 10));
    runs.back().submitted_at -= 100;
    store->exports.open("bulk", "all");
    store->runs.put_runs(runs);
    for (const char* job : {"1", "2", "3"})
      for (const char* node : {"n1", "n2"})
        store->usages.put(std::array{steady_usage(job, node, {t0, t0 + 10}, 1)});
    settle();
  }

  // As the server would.
  void settle() {
    auto jobs = store->job_rows.stale_jobs(2 * t0, 100);
    for (StaleJob& job : jobs) {
      for (const crossjack::Run& run : store->runs.runs_of(job.cluster, job.raw_id)) {
        if (job.rows.empty()) job.rows.push_back(row_of(job.raw_id));
        job.rows.back().runs.push_back({key_of(run), run.ended_at, {}, run.raw_id});
      }
    }
    store->job_rows.put(jobs);
  }

  static JobRow row_of(const std::string& id) {
    return {.cluster = "lab",
            .account = "physics",
            .user = "alice",
            .id = id == "1" ? id : "9_" + id,
            .raw_id = id,
            .verdict = "Fine.",
            .submitted_at = t0,
            .started_at = t0,
            .ended_at = t0 + day,
            .counted_until = t0 + day,
            .amounts = {.jobs = 1, .core_hours = 24}};
  }

  std::string bytes_of(const std::string& query) {
    std::string bytes;
    past->query(query, {}, [&](const sql::Row& row) { bytes = row.bytes(0); });
    return bytes;
  }

  // `job` is a condition on one row.
  void flip_last_bit(const std::string& table, const std::string& column, const std::string& job) {
    std::string bytes = bytes_of(fmt::format("SELECT {} FROM {} WHERE {}", column, table, job));
    bytes.back() ^= 1;
    past->query(fmt::format("UPDATE {} SET {} = ? WHERE {}", table, column, job), {sql::Blob{bytes}});
  }

  std::size_t count_facts() {
    std::size_t count = 0;
    store->job_rows.each_facts({0, 2 * t0}, 2 * t0, 100, [&](std::string_view) { ++count; });
    return count;
  }

  double core_hours(Level level) { return store->job_rows.overview({}, {0, 2 * t0}, level).total.core_hours; }

  void expect_sound() {
    store->integrity.recheck();
    EXPECT_EQ(store->integrity.damage(), std::nullopt);
    store->integrity.check({});
    EXPECT_EQ(store->integrity.damage(), std::nullopt);
  }

  const TestDatabase data;
  const std::unique_ptr<Store> store = data.open();
  const std::unique_ptr<sql::Connection> past = data.connect();
  std::vector<crossjack::Run> runs{finished_run("1", 10), finished_run("2", 10), finished_run("3", 10)};
};

TEST_F(StoreDamage, NoFlippedBitOrCutLeavesARecordReadable) {
  const std::string whole = bytes_of("SELECT record FROM runs WHERE raw_id = '1'");
  const auto is_read = [&](std::string_view bytes) {
    past->query("UPDATE runs SET record = ? WHERE raw_id = '1'", {sql::Blob{bytes}});
    return !store->runs.runs_of("lab", "1").empty();
  };
  past->run_script(past->pick("PRAGMA synchronous = OFF", "SET synchronous_commit = off"));
  for (std::size_t bit = 0; bit < 8 * whole.size(); ++bit) {
    std::string flipped = whole;
    flipped[bit / 8] = static_cast<char>(flipped[bit / 8] ^ (1 << bit % 8));
    ASSERT_FALSE(is_read(flipped)) << bit;
  }
  for (std::size_t length = 0; length < whole.size(); ++length)
    ASSERT_FALSE(is_read(whole.substr(0, length)));
  EXPECT_TRUE(is_read(whole));
  expect_sound();
}

TEST_F(StoreDamage, ARecordWithoutAChecksumIsCheckedAgainstItsColumns) {
  const auto put = [&](const crossjack::Run& run) {
    past->query("UPDATE runs SET record = ? WHERE raw_id = '1'", {sql::Blob{wire::encode_run(run)}});
    return store->runs.runs_of("lab", "1");
  };
  EXPECT_TRUE(put(runs[0]) == std::vector{runs[0]});
  runs[0].ended_at = t0 + 11;
  EXPECT_THAT(put(runs[0]), IsEmpty());
}

TEST_F(StoreDamage, ARecordCostsItsJobInEveryReaderUntilItIsWrittenAgain) {
  store->runs.put_runs(runs);
  flip_last_bit("runs", "record", fmt::format("raw_id = '2' AND submitted_at = {}", t0));
  past->query("UPDATE runs SET recorded_at = 1e12 WHERE raw_id = '2' AND submitted_at = ?", {t0});
  EXPECT_THAT(store->runs.runs_of("lab", "2"), IsEmpty());
  EXPECT_THAT(store->runs.runs_named("2"), IsEmpty());
  EXPECT_THAT(store->integrity.damage(), Optional(HasSubstr("the record of job 2 on lab")));
  EXPECT_EQ(store->runs.damaged_runs().at(0).user, "alice");
  const auto listed = store->runs.list_runs({});
  ASSERT_EQ(listed.size(), 4);
  EXPECT_EQ(listed[1].raw_id, "2");
  EXPECT_EQ(listed[1].ended_at, std::nullopt);
  // It takes no place in a batch, or it would hold up all behind it.
  EXPECT_EQ(store->exports.due("bulk", 0, 2 * t0, 2).at(1).run.raw_id, "3");

  store->runs.put_runs(runs);
  EXPECT_EQ(store->runs.runs_of("lab", "2").size(), 2);
  EXPECT_EQ(store->exports.due("bulk", 0, 2 * t0, 9).size(), 4);
  expect_sound();
}

TEST_F(StoreDamage, AUsageCostsItsJobsMeasurementsUntilItIsDropped) {
  flip_last_bit("usages", "copy", "job = '2' AND node = 'n2'");
  EXPECT_EQ(store->usages.drop_timelines(2 * t0, {}, 100), 6);
  EXPECT_THAT(store->integrity.damage(), Optional(HasSubstr("the measurements of job 2 on lab from n2")));
  EXPECT_THAT(store->usages.named("2"), IsEmpty());
  EXPECT_TRUE(store->usages.is_damaged("2"));
  EXPECT_EQ(store->usages.named("3").size(), 2);
  EXPECT_THAT(data.open()->integrity.repair(), ElementsAre("the measurements of job 2 on lab from n2"));
  expect_sound();
}

TEST_F(StoreDamage, FactsAreWorkedOutAgain) {
  const std::array<std::function<void()>, 2> faults{
      [&] { flip_last_bit("facts", "facts", "raw_id = '3'"); },
      [&] { past->query("UPDATE facts SET ended_at = ended_at + 1 WHERE raw_id = '3'"); }};
  for (const auto& fault : faults) {
    fault();
    EXPECT_EQ(count_facts(), 3);
    EXPECT_THAT(store->integrity.damage(), Optional(HasSubstr("facts of job 3")));
    store->integrity.mend_derived();
    settle();
    EXPECT_EQ(count_facts(), 4);
    expect_sound();
  }
}

TEST_F(StoreDamage, JobRowsAndTotalsAreWorkedOutAgain) {
  for (const char* fault :
       {"listings SET core_hours = 25 WHERE raw_id = '1'", "listings SET raw_id = '7' WHERE raw_id = '2'",
        "listings SET origin = 99 WHERE raw_id = '3'", "listings SET jobs = 5 WHERE parts > 0",
        "origins SET user_name = 'eve' WHERE user_name = 'alice'",
        "origins SET account = 'art' WHERE level = 1", "daily_totals SET core_hours = core_hours + 1"}) {
    SCOPED_TRACE(fault);
    past->query(fmt::format("UPDATE {}", fault));
    for (const JobRow& job : store->job_rows.find({.period = {0, 2 * t0}}).jobs)
      EXPECT_EQ(job.amounts.core_hours, 24 * job.amounts.jobs);
    store->integrity.check({});
    EXPECT_TRUE(store->integrity.damage());
    store->integrity.mend_derived();
    settle();
    expect_sound();
    const auto jobs = store->job_rows.find({.period = {0, 2 * t0}}).jobs;
    ASSERT_EQ(jobs.size(), 2);
    EXPECT_EQ(jobs[0].amounts.core_hours + jobs[1].amounts.core_hours, 72);
    for (const Level level : {Level::cluster, Level::account, Level::user})
      EXPECT_NEAR(core_hours(level), 72, 1e-4);
  }
}

TEST_F(StoreDamage, ARecordThatHasVanishedIsMissed) {
  past->query("DELETE FROM runs WHERE raw_id = '1'");
  store->integrity.check({});
  EXPECT_THAT(store->integrity.damage(), Optional(HasSubstr("the record of job 1 on lab")));
  store->runs.put_runs(runs);
  expect_sound();
}

TEST_F(StoreDamage, ABackupNamesDamagedRowsAndHasAllElse) {
  flip_last_bit("runs", "record", "raw_id = '1'");
  flip_last_bit("usages", "copy", "job = '2' AND node = 'n1'");
  flip_last_bit("facts", "facts", "raw_id = '3'");
  past->query("UPDATE listings SET cpus = 1 WHERE raw_id = '3'");
  const FakeTree files;
  const Copied copied = back_up(data.place(), files.path() + "/backup");
  EXPECT_EQ(copied.runs, 3);
  EXPECT_THAT(copied.left_out,
              ElementsAre("the record of job 1 on lab", "the measurements of job 2 on lab from n1",
                          "the alerts' facts of job 3 on lab", "the listing of job 3 on lab"));
  const TestDatabase new_data;
  EXPECT_THAT(restore(files.path() + "/backup", new_data.place()).left_out, IsEmpty());
  const auto restored = new_data.open();
  restored->integrity.check({});
  EXPECT_EQ(restored->integrity.damage(), std::nullopt);
  EXPECT_EQ(restored->job_rows.stale_jobs(2 * t0, 9, Urgency::for_alerts).size(), 2);
  EXPECT_EQ(restored->exports.count("bulk", ExportState::waiting), 3);
}

TEST_F(StoreDamage, OneThatIsEmptiedIsLostUntilThatIsAccepted) {
  store->integrity.recheck();
  past->run_script("DELETE FROM runs; DELETE FROM listings; DELETE FROM daily_totals; DELETE FROM cursors");
  store->integrity.recheck();
  EXPECT_THAT(store->integrity.damage(), Optional(HasSubstr("has vanished")));
  EXPECT_THAT(data.open()->integrity.damage(), Optional(HasSubstr("has vanished")));
  EXPECT_EQ(data.open()->integrity.repair().size(), 1);
  expect_sound();
}

}  // namespace
}  // namespace crossjack::test
