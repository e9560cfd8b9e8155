
#include "records/slurm/fields.h"
#include "records/slurm/local_cluster.h"
#include "records/slurm/roles.h"
#include "records/slurm/sacct_parser.h"
#include "support.h"

namespace crossjack::test {
namespace {

std::vector<Run> parse(std::string_view text, std::size_t piece = 1 << 20) {
  std::vector<Run> runs;
  slurm::SacctParser parser("<>", t0, [&](Run run) { runs.push_back(std::move(run)); });
  for (std::size_t at = 0; at < text.size(); at += piece) parser.feed(text.substr(at, piece));
  parser.finish();
  return runs;
}

TEST(SacctParser, NamesWithBarsAndNewlinesStayWholeInPiecesOfAnySize) {
  const std::string text =
      "JobID<>JobIDRaw<>JobName<>Submit<>State\n40_7<>47<>a|b\n\n9<9|<>100<>CANCELLED by "
      "5\n40_7.interactive<>47.interactive<>sh<>100<>FAILED\n";
  for (std::size_t piece = 1; piece < text.size(); ++piece) {
    const auto runs = parse(text, piece);
    ASSERT_EQ(runs.size(), 1);
    EXPECT_EQ(runs[0].name, "a|b\n\n9<9|");
    EXPECT_EQ(runs[0].state, "CANCELLED");
    EXPECT_EQ(runs[0].steps.at(0).name, "interactive");
  }
}

TEST(SacctParser, ABadRowCostsOnlyItself) {
  const auto runs = parse(
      "JobID<>JobIDRaw<>Submit<>State\n1<>1<>100<>FAILED\nx<>y<>z<>?\n2<>2<>100<>a<>b\n3<>3<>100<>FAILED");
  ASSERT_EQ(runs.size(), 2);
  EXPECT_EQ(runs[1].id, "3");
}

TEST(SacctParser, WhatWasNotGatheredIsUnknown) {
  const auto run = parse(
                       "JobID<>JobIDRaw<>Submit<>Start<>End<>TimelimitRaw<>TotalCPU<>MaxRSS<>State\n"
                       "1<>1<>100<>100<>200<>Partition_Limit<>00:00:00<><>COMPLETED\n1.0<>1.0<>100<>100<>200<"
                       "><>00:00:00<>0<>COMPLETED\n")
                       .at(0);
  EXPECT_EQ(run.cpu_seconds, std::nullopt);
  EXPECT_EQ(run.time_limit_seconds, std::nullopt);
  EXPECT_EQ(run.steps.at(0).largest_task_bytes, std::nullopt);
}

TEST(SacctParser, AJobThatHasStartedIsRunningWhateverItsRecordStillSays) {
  const auto runs = parse(
      "JobID<>JobIDRaw<>Submit<>Start<>AllocTRES<>State\n1<>1<>100<>101<>cpu=1<>PENDING\n2<>2<>100<>Unknown<>"
      "<>PENDING\n");
  EXPECT_EQ(runs.at(0).state, "RUNNING");
  EXPECT_EQ(runs.at(1).state, "PENDING");
}

TEST(SacctParser, AnEndlessRowIsRefused) {
  EXPECT_THAT(error_of([] { parse("JobIDRaw<>State\n" + std::string(2 << 20, 'x')); }),
              HasSubstr("longer than 1 MiB"));
}

TEST(SacctFields, Durations) {
  EXPECT_DOUBLE_EQ(known(slurm::parse_duration("01:10.013")), 70.013);
  EXPECT_EQ(slurm::parse_duration("1-16:00:00"), 40 * hour);
  for (const char* text : {"", "INVALID", "5", "-1:00", "1:2:3:4"})
    EXPECT_EQ(slurm::parse_duration(text), std::nullopt) << text;
}

TEST(SacctFields, RequestedMemoryInOldAndNewForms) {
  for (const char* text : {"2Gc", "16Gn", "32G"})
    EXPECT_EQ(slurm::parse_requested_memory(text, 16, 2), 32 * gibibyte) << text;
  EXPECT_EQ(slurm::parse_requested_memory("0n", 16, 2), std::nullopt);
}

TEST(SacctFields, GpusAreCountedOnce) {
  EXPECT_EQ(slurm::count_gpus("gres/gpu:a100=2"), 2);
  EXPECT_EQ(slurm::count_gpus("gres/gpu:a100=2,gres/gpu=2"), 2);
  EXPECT_EQ(slurm::count_gpus("cpu=1,gres/gpumem=80,gres/gpuutil=9"), 0);
}

TEST(SlurmConf, ClusterName) {
  EXPECT_EQ(slurm::parse_cluster_name("#ClusterName=old\n clustername = Della # here\r\n"), "della");
  EXPECT_EQ(slurm::parse_cluster_name("SlurmUser=slurm\n"), "");
}

TEST(Roles, OnlyOperatorsAndCoordinatorsHaveOne) {
  const auto roles = slurm::parse_roles("alice|None|\nbob|None|physics,optics\ncarol|Operator|\n");
  EXPECT_FALSE(roles.contains("alice"));
  EXPECT_THAT(roles.at("bob").accounts, ElementsAre("physics", "optics"));
  EXPECT_TRUE(roles.at("carol").admin);
}

}  // namespace
}  // namespace crossjack::test
