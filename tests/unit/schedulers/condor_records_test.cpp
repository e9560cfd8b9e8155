#include <numeric>
#include <random>

#include "analysis/alerts/cancellation.h"
#include "jobs.h"
#include "model/wire/run_codec.h"
#include "schedulers/htcondor/flat_json.h"
#include "schedulers/htcondor/job_ad.h"
#include "schedulers/htcondor/job_runs.h"

namespace crossjack::test {
namespace {

std::vector<crossjack::Run> records_of_ads(std::string_view text, std::size_t piece = 1 << 20) {
  std::vector<crossjack::Run> records;
  condor::AdReader reader(
      "ads",
      [&](const condor::ClassAd& ad, std::size_t /*line*/) {
        std::ranges::move(condor::records_in(ad, 0), std::back_inserter(records));
      },
      [](std::size_t /*line*/, std::string_view why) { ADD_FAILURE() << why; });
  for (std::size_t at = 0; at < text.size(); at += piece) reader.feed(text.substr(at, piece));
  reader.finish();
  return records;
}

// A job of which each run but the last is evicted. Each starts 10 s after the one before it has ended.
struct RestartedJob {
  enum class View { running, epoch, after };

  std::vector<Seconds> lengths;

  [[nodiscard]] std::string ad(std::size_t run, View view) const {
    const Seconds before =
        std::accumulate(lengths.begin(), lengths.begin() + static_cast<std::ptrdiff_t>(run), 0.0);
    const Timestamp start = t0 + before + 10 * static_cast<double>(run);
    const Timestamp end = start + lengths[run];
    const bool is_last = run + 1 == lengths.size();
    std::string text = fmt::format(
        "GlobalJobId = \"AP#12.0#{0:.0f}\"\nRequestCpus = 1\nJobStartDate = {0:.0f}\nJobCurrentStartDate = "
        "{1:.0f}\nNumShadowStarts = {2}\n"
        "LastRemoteHost = \"slot1@n1.lab\"\nRemoteWallClockTime = {3}\nJobStatus = {4}\n",
        t0, start, run + 1, before + (view == View::after ? lengths[run] : 0),
        view != View::after ? 2
        : is_last           ? 4
                            : 1);
    if (run > 0) text += fmt::format("JobLastStartDate = {:.0f}\n", start - 10 - lengths[run - 1]);
    if (view == View::running) return text + "\n";
    text += is_last ? "NumJobCompletions = 1\n" : fmt::format("LastVacateTime = {:.0f}\n", end);
    return text + (view == View::epoch
                       ? fmt::format("EpochWriteDate = {:.0f}\n\n", end)
                       : fmt::format("EnteredCurrentStatus = {:.0f}\nLastRemoteWallClockTime = {}\n\n", end,
                                     lengths[run]));
  }
};

TEST(ClassAds, ReadAlikeInEitherFormAndInPiecesOfAnySize) {
  const auto plain = records_of_ads(
      "ClusterId = 3\nProcId = 1\nJobStatus = 1\nJobBatchName = \"a \\\"}\\\" b\"\nx509UserProxyVOName = "
      "\"cms\"\n");
  ASSERT_EQ(plain.size(), 1);
  EXPECT_EQ(plain.front().name, "a \"}\" b");
  EXPECT_EQ(plain.front().virtual_organization, "cms");
  for (
      const char* text :
      {"\xef\xbb\xbf-- Schedd: ap\r\n\r\nclusterid=3\r\n PROCID = 1\r\nJobStatus = 1.0\r\nCmd = undefined\r\n"
       "JobBatchName = \"a \\\"}\\\" b\"\r\nRequestCpus = 2 * Other\r\nX509USERPROXYVONAME = \"cms\"\r\n*** "
       "Offset = 0 ClusterId = 9",
       R"([{"ClusterId":3,"ProcId":1,"JobStatus":1,"JobBatchName":"a \"}\" b","Cmd":"\/Expr(x)\/","x509UserProxyVOName":"cms","A":{"B":[1]}}])"})
    for (const std::size_t piece : {1, 7, 1000}) EXPECT_EQ(records_of_ads(text, piece), plain) << text;
}

TEST(CondorRuns, AddUpToTheJobsTotalsWhicheverAdsWereSeen) {
  std::mt19937 random(7);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  for (int trial = 0; trial < 300; ++trial) {
    RestartedJob job{std::vector<Seconds>(1 + random() % 6)};
    for (Seconds& length : job.lengths) length = static_cast<double>(1 + random() % 1000);
    // As the server has it: each record is settled with those before, and replaces the one of its run.
    std::map<std::uint32_t, crossjack::Run> stored;
    const auto see = [&](std::size_t run, RestartedJob::View view) {
      auto records = condor::settled_runs(records_of_ads(job.ad(run, view)));
      for (const auto& [number, known] : stored) records.push_back(wire::decode_run(wire::encode_run(known)));
      for (crossjack::Run& settled : condor::settled_runs(records)) stored[settled.attempt.number] = settled;
    };
    for (std::size_t run = 0; run < job.lengths.size(); ++run)
      for (const auto view :
           {RestartedJob::View::running, RestartedJob::View::epoch, RestartedJob::View::after})
        if (random() % 3 == 0) see(run, view);
    see(job.lengths.size() - 1, RestartedJob::View::after);
    if (random() % 2 == 0) see(random() % job.lengths.size(), RestartedJob::View::epoch);

    std::vector<crossjack::Run> records;
    for (const auto& [number, run] : stored) {
      EXPECT_TRUE(run.ended_at) << trial;
      records.push_back(run);
    }
    const Report report = report_job(job_of("12", records));
    const Seconds total = std::accumulate(job.lengths.begin(), job.lengths.end(), 0.0);
    ASSERT_EQ(report.elapsed_seconds, total) << trial;
    ASSERT_EQ(report.lost_seconds, total - job.lengths.back()) << trial;
    ASSERT_EQ(report.run_count, job.lengths.size()) << trial;
    ASSERT_EQ(report.state, JobState::completed) << trial;
  }
}

TEST(CondorRuns, EachGetsItsOwnUsageWhichBeatsTheJobsWord) {
  const RestartedJob job{{300, 600}};
  auto records = condor::settled_runs(records_of_ads(job.ad(1, RestartedJob::View::after)));
  records.back().self_reported = {
      .elapsed_seconds = 600, .cpu_seconds = 1, .watt_hours = 1e6, .is_final = true};
  std::vector usages{steady_usage("12.0", "n2", {t0, t0 + 300}, 0.5),
                     steady_usage("12.0", "n1", {t0 + 310, t0 + 910}, 1),
                     steady_usage("12.0", "n1", {t0 + 320, t0 + 900}, 1)};
  usages[0].key.cluster = usages[1].key.cluster = "AP";
  const Report report = report_job(job_of("12.0", records, usages));
  ASSERT_EQ(report.runs.size(), 2);
  EXPECT_EQ(report.runs[0].node_list, "n2");
  EXPECT_EQ(report.runs[0].cpu.seconds, 150);
  EXPECT_EQ(report.runs[1].cpu.seconds, 600);
  EXPECT_EQ(report.sources.at("cpu"), source::agent);
  EXPECT_LT(report.energy.watt_hours, 10);
}

TEST(CondorRuns, AreChargedByTheAgentsSlotAndTimesWhateverTheAdSays) {
  // The ad claims one CPU for the last ten seconds, on another machine.
  auto records = records_of_ads(RestartedJob{{10}}.ad(0, RestartedJob::View::after));
  NodeUsage usage = steady_usage("12.0", "n2", {t0 - 3590, t0 + 10}, 1);
  usage.key.cluster = "AP";
  usage.tally.stats["cpus"] = Stat{.value = 8};
  const Report report = report_job(job_of("12.0", records, {usage}));
  EXPECT_EQ(report.cpu.allocated, 8);
  EXPECT_EQ(report.elapsed_seconds, 3600);
  EXPECT_EQ(report.node_list, "n2");
}

TEST(FlatJson, LeavesValidJsonWhereverAStringIsCut) {
  for (std::size_t padding = 8180; padding < 8200; ++padding) {
    const std::string name = std::string(padding, 'x') + R"(\u0041\\\"\u0041]}\\)" + std::string(9000, 'y');
    const std::string ad =
        fmt::format(R"([{{"ClusterId":3,"Cmd":{}"]"{},"JobBatchName":"{}","ProcId":1,"JobStatus":1}}])",
                    std::string(50, '['), std::string(50, ']'), name);
    const std::string flat = condor::FlatJson().pass(ad);
    EXPECT_LT(flat.size(), 8400);
    const auto records = records_of_ads(flat);
    ASSERT_EQ(records.size(), 1) << padding;
    EXPECT_EQ(records.front().id, "3.1");
  }
}

TEST(CondorRuns, TheJobsWordOnItsGpusCanNeverCancelIt) {
  auto records = records_of_ads(RestartedJob{{9000}}.ad(0, RestartedJob::View::running));
  records.back().gpus = 1;
  records.back().self_reported = {.elapsed_seconds = 9000, .gpu_utilization = 0, .is_final = true};
  const Report report = report_job(job_of("12.0", records, {}, {}, t0 + 9000));
  ASSERT_EQ(report.gpu.utilization, 0);
  const alerts::Entry entry{.rule = &alerts::cancel_zero_gpu_jobs,
                            .numbers = {{"cancel_minutes", 10}, {"first_warning_minutes", 5}}};
  EXPECT_EQ(alerts::decide(entry, report, std::nullopt, t0 + 9000).reason,
            "not all of its GPUs are measured");
}

}  // namespace
}  // namespace crossjack::test
