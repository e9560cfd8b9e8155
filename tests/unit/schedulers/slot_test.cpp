#include <gmock/gmock.h>

#include <random>

#include "programs/wrap/report_attributes.h"
#include "programs/wrap/wrap_options.h"
#include "schedulers/htcondor/node/slot_ad.h"
#include "schedulers/htcondor/node/starter.h"

namespace crossjack::test {
namespace {

TEST(SlotAd, IsReadByNameInAnyLetterCase) {
  const SlotJob job = parse_slot_ad(
      "TotalCpus = 64\r\ncpus = 2\r\nGLOBALJOBID = \"s1@ap.org#12.5#179\"\r\nMemory = 128\r\nCpus = 9\r\n");
  EXPECT_EQ(std::tie(job.schedd, job.id, job.cpus, job.memory_bytes),
            std::tuple("s1@ap.org", "12.5", 2, 128 * mebibyte));
}

TEST(SlotAd, AJobIdThatMakesNoSenseNamesNoJob) {
  for (const char* id : {"ap#12#1", "ap#-1.0#1", "a\\\"p#1.0#1", "#1.0#1", "ap#1.0 #1", "undefined"})
    EXPECT_THAT(parse_busy_slots(std::string("Name = \"slot1\"\nGlobalJobId = \"") + id + "\"\n"),
                testing::IsEmpty())
        << id;
}

TEST(SlotAd, WhatTheStartdKnowsBeatsWhatTheOwnerCanEdit) {
  const SlotJob job =
      parse_slot_ad("GlobalJobId = \"other#1.0#1\"\nJobId = \"7.2\"\nRemoteScheddName = \"ap\"\n");
  EXPECT_EQ(std::tie(job.schedd, job.id), std::tuple("ap", "7.2"));
}

TEST(SlotAd, AContainersNameTellsItsSlotAndStarter) {
  const DockerJob job = parse_container_name("/HTCJob8_0_slot1_5_PID182\n").value_or(DockerJob{});
  EXPECT_EQ(std::tie(job.id, job.slot, job.starter), std::tuple("8.0", "slot1_5", 182));
  for (const char* name : {"/web", "/HTCJob8_0_slot1", "/HTCJobx_0_slot1_PID1", ""})
    EXPECT_FALSE(parse_container_name(name)) << name;
}

TEST(ChirpConfig, ACookieCannotCarryACommand) {
  EXPECT_TRUE(parse_chirp_config("127.0.0.1 9 abc123\n"));
  for (const char* text : {"127.0.0.1 9 abc\\\nrmall", "127.0.0.1 99999 abc", "127.0.0.1 9", ""})
    EXPECT_FALSE(parse_chirp_config(text)) << text;
}

TEST(ChirpAttributes, AnyTextStaysOneShortString) {
  std::mt19937 random(7);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  const std::vector<std::string> pieces{"\"",      "\\", "\n", "é",      "\xff",
                                        "];X=1;[", "界", " ",  "\u0301", "$$(A)"};
  for (int round = 0; round < 200; ++round) {
    Report job;
    Finding& finding = job.findings.emplace_back();
    for (auto count = random() % 900 + 1; count > 0; --count)
      finding.message += pieces[random() % pieces.size()];
    const auto attributes = chirp::chirp_attributes(job, true);
    const std::string& value =
        std::ranges::find(attributes, "ChirpCrossjackFinding", &chirp::AdAttribute::name)->expression;
    EXPECT_LE(value.size(), 993);
    EXPECT_EQ(value.find_first_of("\"\\\n", 1), value.size() - 1);
    EXPECT_EQ(value.find("$$("), std::string::npos);
  }
}

TEST(WrapOptions, EndAtTheCommand) {
  const auto options = chirp::parse_wrap_options({"--every", "1m", "--pue=1.5", "fit", "--exec", "--", "x"});
  EXPECT_EQ(std::tie(options.every, options.tariff.pue, options.exec), std::tuple(60, 1.5, false));
  EXPECT_THAT(options.command, testing::ElementsAre("fit", "--exec", "--", "x"));
  EXPECT_THAT(chirp::parse_wrap_options({"--", "--exec"}).command, testing::ElementsAre("--exec"));
}

}  // namespace
}  // namespace crossjack::test
