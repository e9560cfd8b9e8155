#include "collect/tracker/journal.h"
#include "collect/tracker/spool.h"
#include "model/wire/usage_codec.h"
#include "support.h"

namespace crossjack::test {
namespace {

NodeUsage running_until(Seconds age) {
  NodeUsage usage = steady_usage("42", "n1", {t0, t0 + age}, 2, mebibyte, static_cast<int>(age / 30));
  usage.ended_at.reset();
  usage.complete = false;
  return usage;
}

TEST(Journal, RebuildsTimelinesFromTheLastCopyAndTheSummariesSince) {
  const FakeTree state;
  Journal journal(state.path());
  journal.start_over({.copies = {wire::encode_copy(running_until(600))}});
  journal.append({.status = {.boot_id = "b1"}, .summaries = {wire::encode_summary(running_until(630))}});

  auto loaded = journal.load();
  EXPECT_EQ(loaded.status.boot_id, "b1");
  const Timeline& cpu = timeline_of(loaded.running.at(0).timelines, "cpu_seconds");
  EXPECT_GE(cpu.span_of(cpu.buckets().size() - 1).to, t0 + 630);
  EXPECT_NEAR(cpu.buckets().back().mean, 2, 0.01);

  journal.append({.summaries = {wire::encode_summary(steady_usage("42", "n1", {t0, t0 + 640}, 2))}});
  EXPECT_THAT(journal.load().running, IsEmpty());
}

TEST(Journal, TornAnywhereItGivesWhatCameBefore) {
  const FakeTree state;
  const std::string path = state.path() + "/journal";
  Journal journal(state.path());
  journal.start_over({.copies = {wire::encode_copy(running_until(600))}});
  const auto first_record = std::filesystem::file_size(path);
  journal.append({.summaries = {wire::encode_summary(running_until(630))}});
  for (auto size = std::filesystem::file_size(path) - 1; size > first_record;
       size -= std::min<std::uintmax_t>(size, 37)) {
    std::filesystem::resize_file(path, size);
    EXPECT_EQ(journal.load().running.at(0).sampled_at, t0 + 600);
  }
}

TEST(Journal, OneFromALaterReleaseIsRefused) {
  const FakeTree state;
  Journal journal(state.path());
  journal.start_over({.format = 2});
  EXPECT_THAT(error_of([&] { std::ignore = journal.load(); }), HasSubstr("later release"));
}

TEST(Spool, KeepsJobsThroughARestartAndSetsADamagedOneAside) {
  const FakeTree state;
  {
    Spool spool(state.path());
    for (const char* id : {"1", "2", "3"}) spool.add(steady_usage(id, "n1", {t0, t0 + 1}, 1));
  }
  std::filesystem::resize_file(state.path() + "/000000000002.usage", 40);
  Spool spool(state.path());
  const auto first = spool.peek(1);
  EXPECT_FALSE(first.is_all);
  EXPECT_EQ(wire::decode_copy(first.snapshots.at(0)).raw_id, "1");
  spool.remove(first);
  const auto rest = spool.peek(1 << 20);
  ASSERT_EQ(rest.snapshots.size(), 1);
  EXPECT_EQ(wire::decode_copy(rest.snapshots[0]).raw_id, "3");
  spool.remove(rest);
  EXPECT_THAT(Spool(state.path()).peek(1 << 20).snapshots, IsEmpty());
  EXPECT_TRUE(std::filesystem::exists(state.path() + "/000000000002.usage.bad"));
}

TEST(Spool, AJobThatTheDiskRefusesIsStillDelivered) {
  const FakeTree state;
  Spool spool(state.path() + "/spool");
  state.remove("spool");
  spool.add(steady_usage("1", "n1", {t0, t0 + 1}, 1));
  EXPECT_EQ(spool.peek(1 << 20).snapshots.size(), 1);
}

TEST(Spool, AFileThatCannotBeReadHoldsUpOthersOnlyForAWhile) {
  const FakeTree state;
  Spool spool(state.path());
  for (const char* id : {"1", "2"}) spool.add(steady_usage(id, "n1", {t0, t0 + 1}, 1));
  const std::string first = state.path() + "/000000000001.usage";
  std::filesystem::remove(first);
  std::filesystem::create_directory(first);
  for (int tries = 0; tries < 4; ++tries)
    EXPECT_THAT(error_of([&] { spool.peek(1 << 20); }), HasSubstr(first));
  EXPECT_EQ(wire::decode_copy(spool.peek(1 << 20).snapshots.at(0)).raw_id, "2");
}

TEST(Spool, WhenFullItDropsTheOldest) {
  const FakeTree state;
  Spool spool(state.path(), 2000);
  for (int id = 1; id <= 50; ++id) spool.add(steady_usage(std::to_string(id), "n1", {t0, t0 + 1}, 1));
  const auto copies = spool.peek(1 << 20).snapshots;
  EXPECT_LT(copies.size(), 25);
  EXPECT_EQ(wire::decode_copy(copies.at(copies.size() - 1)).raw_id, "50");
}

}  // namespace
}  // namespace crossjack::test
