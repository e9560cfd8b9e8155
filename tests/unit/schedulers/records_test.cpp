#include <fmt/chrono.h>

#include <random>

#include "base/text.h"
#include "base/times.h"
#include "schedulers/slurm/batch_script.h"
#include "schedulers/slurm/fields.h"
#include "schedulers/slurm/node/conf.h"
#include "schedulers/slurm/roles.h"
#include "schedulers/slurm/sbatch_options.h"
#include "sources/jobstats/js1.h"
#include "support.h"

namespace crossjack::test {
namespace {

struct Zone {
  explicit Zone(const char* name) { use_time_zone(name); }
  Zone(const Zone&) = delete;
  Zone& operator=(const Zone&) = delete;
  ~Zone() {
    ::unsetenv("TZ");
    ::tzset();
  }
};

TEST(SacctFields, Durations) {
  EXPECT_DOUBLE_EQ(known(slurm::parse_duration("01:10.013")), 70.013);
  for (const char* text :
       {"1-16:00:00", "1-16:00", "1-16", "40:00:00", "1 day, 16:00:00", "2400:00", "39:59:60,0"})
    EXPECT_EQ(slurm::parse_duration(text), 40 * hour) << text;
  for (const char* text : {"", "INVALID", "5", "-1:00", "1:2:3:4"})
    EXPECT_EQ(slurm::parse_duration(text), std::nullopt) << text;
}

TEST(SacctFields, RequestedMemoryInOldAndNewForms) {
  const auto total = [](const char* text) {
    return slurm::parse_requested_memory(text).value_or(slurm::RequestedMemory{1}).total(16, 2);
  };
  for (const char* text :
       {"2Gc", "16Gn", "32G", "32768", "32,768M", "32.00g", "32,0 GiB", "2048MC", "2147485696Mn"})
    EXPECT_EQ(total(text), 32 * gibibyte) << text;
  EXPECT_EQ(total("0n"), std::nullopt);
  EXPECT_EQ(total("0?"), std::nullopt);
}

TEST(SacctFields, GpusAreCountedOnce) {
  EXPECT_EQ(slurm::count_gpus("gres/gpu:a100=2"), 2);
  EXPECT_EQ(slurm::count_gpus("gres/gpu:a100=2,gres/gpu=2"), 2);
  EXPECT_EQ(slurm::count_gpus("cpu=1,gres/gpumem=80,gres/gpuutil=9"), 0);
}

TEST(SacctFields, CountsAndStates) {
  for (const char* text : {"1440", "1,440", "1.440", "1 440", "1440.0"})
    EXPECT_EQ(slurm::parse_count(text), 1440) << text;
  for (const char* text : {"1.000", "1.5", "-1", "x"})
    EXPECT_EQ(slurm::parse_count(text), std::nullopt) << text;
  for (const char* text : {"CANCELLED by 1000", "cancelled", "CANCELLED+", "CA"})
    EXPECT_EQ(slurm::parse_state(text), JobState::cancelled) << text;
  EXPECT_EQ(slurm::parse_state("OUT_OF_ME+"), JobState::out_of_memory);
}

TEST(Times, EverySpellingIsOneMoment) {
  const Zone oslo("Europe/Oslo");
  for (const char* text :
       {"1757275200", "2025-09-07T22:00:00", "2025-09-07 22:00", "2025/9/7 22:00:00.000", "07.09.2025 22:00",
        "7 Sep 2025 22:00", "September 7th, 2025 10:00 PM", "Sun Sep  7 22:00:00 2025", "07-Sep-25 22:00",
        "2025-09-07T20:00:00Z", "2025-09-07T16:00:00-04:00", "20250907T22:00"})
    EXPECT_EQ(TimeReader().read(text).value_or(Moments{}).earlier, 1757275200) << text;
  for (const char* text : {"2025-02-30", "Ystday 12:00", "45907.9", "2025-09-07T25:00", "7 Sep 22:00", "1"})
    EXPECT_FALSE(TimeReader().read(text)) << text;
}

TEST(Times, AnOldTimeHasTheOffsetOfItsOwnDay) {
  const Zone oslo("Europe/Oslo");
  TimeReader times;
  std::mt19937 random(3);
  for (int i = 0; i < 20'000; ++i) {
    // Half are within hours of a change of the clocks.
    const auto moment = static_cast<std::time_t>(i % 2 == 0 ? 1'700'000'000 + random() % 100'000'000
                                                            : (i % 4 == 1 ? 1'761'430'000 : 1'743'290'000) +
                                                                  random() % 20'000);
    const Moments read =
        times.read(fmt::format("{:%Y-%m-%dT%H:%M:%S}", fmt::localtime(moment))).value_or(Moments{});
    ASSERT_TRUE(read.earlier == static_cast<double>(moment) || read.later == static_cast<double>(moment))
        << moment;
  }
}

TEST(Times, Options) {
  const Zone utc("UTC");
  const auto read = [](const char* text) {
    return parse_time_option(text, "-S", 1757275200, DateOrder::unknown);
  };
  for (const char* text : {"now-20hours", "20h", "today", "2025-09-07", "00:00", "1757203200", "20250907"})
    EXPECT_EQ(read(text), 1757203200) << text;
  EXPECT_THAT(error_of([&] { read("09/07/25"); }), HasSubstr("--date-order"));
  EXPECT_THAT(error_of([&] { read("last week"); }), HasSubstr("-S must be a time"));
  EXPECT_THAT(error_of([] { use_time_zone("Europe"); }), HasSubstr("is not a time zone"));
}

TEST(SlurmConf, NamesAndNodeSizes) {
  const FakeTree etc{
      {"nodes.d/a.conf",
       "NodeName=DEFAULT Sockets=2 CoresPerSocket=16 \\\n ThreadsPerCore=2 RealMemory=1024\nnodename=n[1-2]\n"
       "NodeName=big CPUs=32 CoreSpecCount=2 MemSpecLimit=24 # cores count\n"}};
  slurm::Conf conf;
  conf.read("#ClusterName=old\n clustername = Della # here\r\nSlurmUser=slurm\ninclude nodes.d/*.conf\n",
            etc.path());
  EXPECT_EQ(conf.cluster(), "della");
  EXPECT_EQ(conf.slurm_user(), "slurm");
  const auto sizes = conf.node_sizes();
  EXPECT_EQ(sizes.at("n2").cpus, 64);
  EXPECT_EQ(sizes.at("big").cpus, 30);
  EXPECT_EQ(sizes.at("big").memory_bytes, 1000 * mebibyte);
}

TEST(SubmitLine, GivesTheScriptAndWhatSizesTheJob) {
  const Submission given = slurm::parse_submit_line(
      "sbatch -Q -c4 --mem 2G --exclusive --export=KEY=secret -J fit ./run.sh -n 9", "/home/a");
  EXPECT_EQ(given,
            (Submission{"/home/a/run.sh", {{"cpus-per-task", "4"}, {"exclusive", ""}, {"mem", "2G"}}}));
  EXPECT_EQ(slurm::parse_submit_line("sbatch -t 5 --wrap make -n 9 all", "/"),
            (Submission{"", {{"time", "5"}}}));
  EXPECT_EQ(slurm::parse_submit_line("srun -n 2 ./a.out", "/").script, "");
}

TEST(SubmitLine, AValueWithBlanksIsNeverTakenForTheScript) {
  const auto parsed = [](const char* arguments, const char* name) {
    const Submission given = slurm::parse_submit_line(std::string("sbatch ") + arguments, "", name);
    return given.script + (given.options.contains("mem") ? " " + given.options.at("mem") : "");
  };
  EXPECT_EQ(parsed("-J my run --mem=4G fit", "my run"), "fit 4G");
  EXPECT_EQ(parsed("--job-name=try --mem=4G fit.sh", "try --mem=4G"), "fit.sh");
  EXPECT_EQ(parsed("--comment=my s3cret --mem=4G fit.sh", "other"), "fit.sh 4G");
  EXPECT_EQ(parsed("-W -J my run --comment=my s3cret -t 5 fit.sh", "my run"), "fit.sh");
  EXPECT_EQ(parsed("--comment=see old.sh fit.sh", "fit.sh"), "fit.sh");
  EXPECT_EQ(parsed("--comment=see old.sh fit.sh", "other"), "");
  EXPECT_EQ(parsed("--mem=4G --comment=my s3cret fit", "other"), " 4G");
  EXPECT_EQ(parsed("--comment=my s3cret", "sbatch"), "");
  EXPECT_EQ(parsed("-o log fit.sh --mem=4G", ""), "fit.sh");
  EXPECT_EQ(parsed("my runs/fit.sh", "fit.sh"), "my runs/fit.sh");
  EXPECT_EQ(slurm::gpus_asked_for("sbatch --comment=my s3cret --gres=gpu:4 train.sh", 1), 4);
  EXPECT_EQ(slurm::gpus_asked_for("sbatch --comment=my s3cret --gres=gpu:4 train", 1), std::nullopt);
}

TEST(SubmitLine, TellsOfGpusThatAccountingLeavesOut) {
  EXPECT_EQ(slurm::gpus_asked_for("sbatch --gres=gpu:a100:2,tmp:9 run.sh", 3), 6);
  EXPECT_EQ(slurm::gpus_asked_for("sbatch -G h100:4 run.sh", 3), 4);
  EXPECT_EQ(slurm::gpus_asked_for("sbatch --gpus-per-socket=1 run.sh", 3), std::nullopt);
  EXPECT_EQ(slurm::gpus_asked_for("sbatch run.sh --gpus 2", 3), 0);
}

TEST(BatchScript, OptionsChangeInPlaceHoweverTheyAreSpelt) {
  slurm::BatchScript script(
      "#!/bin/sh\n#SBATCH -J 'a # b' -t 9\n##SBATCH -c 2\n#SBATCH -c16 --time 1-0  # long\n\nrun\n#SBATCH "
      "--mem=1G\n");
  EXPECT_EQ(script.options(), (std::map<std::string, std::string>{
                                  {"cpus-per-task", "16"}, {"job-name", "a # b"}, {"time", "1-0"}}));
  script.set("time", "01:00:00");
  script.set("cpus-per-task", "4");
  script.set("mem", "2G");
  EXPECT_EQ(join(script.lines(), ""),
            "#!/bin/sh\n#SBATCH -J 'a # b' -t 9\n##SBATCH -c 2\n#SBATCH -c4 --time 01:00:00  # long\n#SBATCH "
            "--mem=2G\n\nrun\n#SBATCH --mem=1G\n");
}

TEST(Js1, ComesBackAsItWent) {
  const JobstatsSummary summary{
      {{"n1", {4, 120.5, 1e9, 8e9, {{"0", {77.6, 1e9, 8e10}}}}}, {"n2", {.cpus = 4}}}};
  const std::string comment = "JS1:" + jobstats::encode(jobstats::compact_json(summary, {60, 1}));
  EXPECT_TRUE(comment.starts_with("JS1:H4s"));
  EXPECT_EQ(jobstats::decode(comment).value_or(JobstatsSummary{}).nodes, summary.nodes);
  for (std::size_t length = 5; length < comment.size(); ++length)
    EXPECT_THAT(error_of([&] { jobstats::decode(comment.substr(0, length)); }),
                HasSubstr("damaged or cut short"));
  EXPECT_THAT(error_of([&] { jobstats::decode(to_lower(comment)); }), HasSubstr("lower case"));
}

TEST(Js1, OtherCommentsAreNoSummariesAndBombsAreRefused) {
  for (const char* comment : {"", "JS1:Short", "JS1:None", "{\"site\": 1}"})
    EXPECT_FALSE(jobstats::decode(comment)) << comment;
  const auto complaint = [](const std::string& json) {
    return error_of([&] { jobstats::decode("JS1:" + jobstats::encode(json)); });
  };
  EXPECT_THAT(complaint(std::string(17 << 20, ' ')), HasSubstr("more than 16 MiB"));
  EXPECT_THAT(complaint(std::string(100'000, '[')), HasSubstr("nested more than 8 deep"));
  EXPECT_THAT(complaint("[1]"), HasSubstr("no nodes"));
}

TEST(Roles, OnlyOperatorsAndCoordinatorsHaveOne) {
  const auto roles = slurm::parse_roles("alice|None|\nbob|None|physics,optics\ncarol|Operator|\n");
  EXPECT_FALSE(roles.contains("alice"));
  EXPECT_THAT(roles.at("bob").accounts, ElementsAre("physics", "optics"));
  EXPECT_TRUE(roles.at("carol").admin);
}

}  // namespace
}  // namespace crossjack::test
