#include <random>

#include "base/codec/compression.h"
#include "model/wire/message.h"
#include "model/wire/run_codec.h"
#include "model/wire/usage_codec.h"
#include "support.h"

namespace crossjack::test {
namespace {

NodeUsage rich_usage() {
  NodeUsage usage = steady_usage("42", "n1", {t0, t0 + day}, 3.5, gibibyte, 2880);
  usage.uid = 0;
  usage.clock_offset = -3;
  usage.tally.cores = {{0, 1.5}, {7, 2}};
  usage.tally.programs = {{std::string("a\0\xff", 3), 2, 4096}};
  usage.steps = {{"batch", t0, std::nullopt, false, usage.tally}};
  return usage;
}

TEST(UsageCodec, ASummaryIsEverythingButTheTimelines) {
  NodeUsage usage = rich_usage();
  const NodeUsage decoded = wire::decode_summary(wire::encode_summary(usage));
  usage.timelines.clear();
  EXPECT_TRUE(decoded == usage);
  const NodeUsage outline = wire::decode_without_steps(wire::encode_summary(usage));
  usage.steps.clear();
  EXPECT_TRUE(outline == usage);
}

TEST(UsageCodec, ACopyKeepsTimelinesToAFewDigitsAndGapsExactly) {
  std::mt19937 random(4);
  NodeUsage usage = steady_usage("42", "n1", {t0, t0 + 1}, 1);
  usage.ended_at.reset();
  Timeline& timeline = timeline_of(usage.timelines, "read_bytes");
  for (int i = 0; i < 100; ++i)
    if (i % 10 != 3) timeline.add({t0 + i * 4, t0 + i * 4 + 4}, static_cast<double>(random() % 1000));
  NodeUsage decoded = wire::decode_copy(wire::encode_copy(usage));
  const auto& buckets = timeline_of(decoded.timelines, "read_bytes").buckets();
  ASSERT_EQ(buckets.size(), timeline.buckets().size());
  for (std::size_t i = 0; i < buckets.size(); ++i) {
    EXPECT_NEAR(buckets[i].mean, timeline.buckets()[i].mean, 0.13);
    EXPECT_NEAR(buckets[i].max, timeline.buckets()[i].max, 0.13);
    EXPECT_EQ(buckets[i].seconds, timeline.buckets()[i].seconds);
  }
}

TEST(UsageCodec, EveryKindOfNumberInAStatComesBackExactly) {
  std::mt19937 random(6);
  const std::array numbers{0.0, 1.0, -1.0, 0.5, 0.1, 30.0, 0x1p28, 0x1p53 - 1, 0x1p53 + 2, 1e-300, -1e29};
  const auto number = [&] { return numbers.at(random() % numbers.size()); };
  const auto figure = [&] { return random() % 3 == 0 ? Figure() : Figure(number()); };
  const auto time = [&] { return numbers.at(random() % 7); };
  for (int round = 0; round < 200; ++round) {
    NodeUsage usage{.key = {.job = "42"}};
    for (const Metric metric : all_metrics)
      if (random() % (1 + round % 20) == 0)
        usage.tally.stats[metric] = Stat{number(), figure(), number(), time(), time(), number(), figure()};
    usage.tally.cores = {{0, number()}, {static_cast<std::uint32_t>(random()), number()}};
    ASSERT_TRUE(wire::decode_summary(wire::encode_summary(usage)) == usage) << round;
    ASSERT_TRUE(wire::decode_copy(wire::encode_copy(usage)) == usage) << round;
  }
}

TEST(UsageCodec, AFinishedJobKeepsItsTotalsExactlyAndItsMeansToSevenDigits) {
  NodeUsage usage = rich_usage();
  usage.tally.stats["cpu_seconds"] = Stat{1234.567891, 3.3, 1200.123456, 400.1, t0};
  usage.tally.stats["power_watts"] = Stat{100.1, 200.2, 54321.98765, 400.1, t0};
  const Tally kept = wire::decode_copy(wire::encode_copy(usage)).tally;
  for (const Metric metric : all_metrics) {
    if (metric != Metric("power_watts")) {
      EXPECT_EQ(kept.value(metric), usage.tally.value(metric));
    }
    if (const Figure mean = usage.tally.stats[metric].value_or(Stat{}).mean()) {
      EXPECT_NEAR(known(kept.stats[metric].value_or(Stat{}).mean()), *mean, *mean * 2e-7);
    }
  }
  EXPECT_NEAR(known(kept.peak("power_watts")), 200.2, 2e-5);
  EXPECT_NEAR(known(kept.peak("cpu_seconds")), 3.3, 1e-6);
  EXPECT_EQ(kept.cores, usage.tally.cores);
}

// It is encoded twice: by the agent, and again for the store.
TEST(UsageCodec, AFinishedJobsTimelineIsRoundedByItsNoiseAndKeepsItsBounds) {
  std::mt19937 random(7);
  for (const double noise : {0.0, 1.0, 30.0, 500.0}) {
    NodeUsage usage = steady_usage("42", "n1", {t0, t0 + 1}, 1);
    Timeline& timeline = timeline_of(usage.timelines, "read_bytes");
    for (int i = 0; i < 1000; ++i) {
      const double level = i < 50 ? 0 : 500 + std::uniform_real_distribution(-noise, noise)(random);
      if (i % 100 < 80) timeline.add({t0 + i, t0 + i + 1}, level);
    }
    NodeUsage stored = wire::decode_copy(wire::encode_copy(wire::decode_copy(wire::encode_copy(usage))));
    const auto& buckets = timeline_of(stored.timelines, "read_bytes").buckets();
    ASSERT_EQ(buckets.size(), timeline.buckets().size());
    const double top = 500 + noise;
    const double error = top * (noise > 1 ? 0.006 : 1 / 8000.0);
    for (std::size_t i = 0; i < buckets.size(); ++i) {
      const Timeline::Bucket& truth = timeline.buckets()[i];
      EXPECT_NEAR(buckets[i].mean, truth.mean, truth.mean == 0 ? 0 : error);
      EXPECT_THAT(truth.min - buckets[i].min, testing::AllOf(testing::Ge(-error), testing::Le(top / 14)));
      EXPECT_THAT(buckets[i].max - truth.max, testing::AllOf(testing::Ge(-error), testing::Le(top / 14)));
      EXPECT_EQ(buckets[i].seconds > 0, truth.seconds > 0);
    }
  }
}

TEST(UsageCodec, DamagedBytesGiveAnErrorOrAUsageThatIsSafeToUse) {
  NodeUsage running = rich_usage();
  running.ended_at.reset();
  const std::array forms{wire::expand(wire::encode_copy(rich_usage())),
                         wire::expand(wire::encode_copy(running))};
  std::mt19937 random(5);
  int refused = 0;
  for (int round = 0; round < 3000; ++round) {
    const std::string& sound = forms.at(random() % 2);
    std::string bytes = sound.substr(0, round % 4 == 0 ? 1 + random() % sound.size() : sound.size());
    for (int i = 0; i < 3; ++i) bytes[random() % bytes.size()] = static_cast<char>(random());
    try {
      NodeUsage usage = wire::decode_copy(wire::compress(bytes));
      extend(usage.timelines, {}, usage);
      for (const Series& series : usage.timelines)
        EXPECT_LE(series.timeline.buckets().size(), Timeline::max_buckets);
    } catch (const Error&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 500);
}

TEST(Compression, ABombIsRefused) {
  const std::string bomb = wire::compress(std::string(wire::max_expanded_bytes + 1, '\0'));
  EXPECT_THAT(error_of([&] { wire::expand(bomb); }), HasSubstr("more than 16 MiB"));
}

TEST(RunCodec, KeepsUnknownApartFromZero) {
  crossjack::Run run = finished_run("42", 0);
  run.exit_code = 0;
  run.sluids = {"s5K1KKYAYG5D00"};
  run.steps = {{.name = "batch", .read_bytes = 0}};
  EXPECT_TRUE(wire::decode_run(wire::encode_run(run)) == run);
}

TEST(Message, LaterFieldsAreSkippedAndLaterFormatsRefused) {
  const std::string field_99 = "\x98\x06\x01";
  EXPECT_EQ(wire::decode_message(wire::encode_message({.sender = "a"}) + field_99).sender, "a");
  EXPECT_THAT(error_of([] { wire::decode_message(wire::encode_message({.format = 2})); }),
              HasSubstr("later release"));
}

}  // namespace
}  // namespace crossjack::test
