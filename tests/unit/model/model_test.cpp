#include <random>

#include "base/hostlist.h"
#include "base/text.h"
#include "model/job_id.h"
#include "schedulers/scheduler.h"
#include "support.h"

namespace crossjack::test {
namespace {

TEST(Units, SizesAreReadInEverySpelling) {
  for (const char* text : {"4G", "4g", "4 GB", "4GiB", "4096M", " 4194304k ", "4294967296"})
    EXPECT_EQ(parse_size(text), 4 * gibibyte) << text;
  EXPECT_EQ(parse_size("1.50T"), 1536 * gibibyte);
  EXPECT_EQ(parse_size("300", mebibyte), 300 * mebibyte);
  for (const char* text : {"", "G", "-1G", "1,5G", "4X", "1e3", "4GG", "1.2.3"})
    EXPECT_EQ(parse_size(text), std::nullopt) << text;
}

TEST(Units, FiguresAreWrittenShortly) {
  EXPECT_EQ(format_bytes(1536 * mebibyte), "1.5 GiB");
  EXPECT_EQ(format_bytes(256 * mebibyte), "256 MiB");
  EXPECT_EQ(format_duration(0.05), "0.05s");
  EXPECT_EQ(format_duration(59.7), "1m");
  EXPECT_EQ(format_duration(3 * hour + 5 * minute), "3h 05m");
  EXPECT_EQ(format_percent(0.001), "<1%");
  EXPECT_EQ(format_percent(0.997), "99%");
  EXPECT_EQ(format_percent(1), "100%");
}

TEST(Text, NothingThatSteersATerminalIsPrintable) {
  EXPECT_EQ(printable("a\x1b[2J\nb\xff"), "a\\x1b[2J\\nb\\xff");
  EXPECT_EQ(printable("\xc2\x9b"), "\\xc2\\x9b");
  EXPECT_EQ(printable("é日本"), "é日本");
  EXPECT_EQ(fitting_prefix("日本語", 5).bytes, 6);
}

TEST(JobId, OnlyIdsPass) {
  EXPECT_EQ(checked_job_id(" 0040_07"), "40_7");
  EXPECT_EQ(checked_job_id("42+1"), "42+1");
  EXPECT_EQ(checked_job_id("s5K1KKYAYG5D00"), "s5K1KKYAYG5D00");
  EXPECT_THAT(error_of([] { checked_job_id("42.batch"); }), HasSubstr("ask for job 42"));
  for (const char* text : {"", "0", "--help", "4 2", "42_", "42_[1-3]", "99999999999", "1;id"})
    EXPECT_THAT(error_of([&] { checked_job_id(text); }), HasSubstr("is not a job id")) << text;
}

TEST(Hostlist, ExpandsSlurmsForms) {
  using Names = std::vector<std::string>;
  EXPECT_EQ(expand_hostlist("n[08-10,3],gpu1"), (Names{"n08", "n09", "n10", "n3", "gpu1"}));
  EXPECT_EQ(expand_hostlist("r[1-2]n[1-2]-ib"), (Names{"r1n1-ib", "r1n2-ib", "r2n1-ib", "r2n2-ib"}));
  for (const char* list : {"n[1-", "n[3-1]", "n[]", "n[1-4000000000]", "n[1-999]m[1-999]"})
    EXPECT_EQ(expand_hostlist(list), std::nullopt) << list;
  EXPECT_EQ(compress_hostlist({"n9", "n10", "n12", "login", "g01"}), "n[9-10,12],login,g01");
}

TEST(Hostlist, AnyListSurvivesCompression) {
  std::mt19937 random(1);
  for (int round = 0; round < 500; ++round) {
    std::vector<std::string> names;
    for (unsigned i = 0, number = 0; i < 12; ++i, number += random() % 5 == 0 ? 2 : 1)
      names.push_back(random() % 9 == 0 ? "head"
                                        : fmt::format("{}{:0{}}", random() % 7 == 0 ? "g" : "n", number,
                                                      1 + random() % 5 / 4));
    EXPECT_EQ(expand_hostlist(compress_hostlist(names)), names);
    EXPECT_EQ(count_hosts(compress_hostlist(names)), names.size());
  }
}

TEST(Spans, AgreeWithASetOfSeconds) {
  std::mt19937 random(2);
  for (int round = 0; round < 200; ++round) {
    Spans spans;
    std::vector<bool> seconds(120);
    for (int change = 0; change < 20; ++change) {
      const int from = static_cast<int>(random() % 100);
      const int to = from + static_cast<int>(random() % 20);
      const bool add = random() % 2 == 0;
      (spans.*(add ? &Spans::add : &Spans::remove))({1.0 * from, 1.0 * to});
      std::fill(seconds.begin() + from, seconds.begin() + to, add);
    }
    EXPECT_EQ(spans.overlap({30, 90}), std::count(seconds.begin() + 30, seconds.begin() + 90, true));
  }
}

std::pair<double, double> seconds_and_integral(const Timeline& timeline) {
  std::pair<double, double> sums;
  for (const auto& bucket : timeline.buckets())
    sums = {sums.first + bucket.seconds, sums.second + double{bucket.mean} * bucket.seconds};
  return sums;
}

TEST(Timeline, StaysBoundedAndLosesNothingHoweverItIsPutTogether) {
  std::mt19937 random(3);
  for (int round = 0; round < 100; ++round) {
    std::array<Timeline, 2> halves;
    Timestamp now = t0 + static_cast<double>(random() % 100'000) / 7;
    double seconds = 0;
    double integral = 0;
    const auto split_at = random() % 300;
    for (unsigned i = 0; i < 300; ++i) {
      const Span span{now, now + std::ldexp(static_cast<double>(1 + random() % 9), round % 12 - 4)};
      now = span.to;
      if (random() % 10 == 0) continue;
      const auto value = static_cast<double>(random() % 64);
      halves.at(i < split_at ? 0 : 1).add(span, value);
      seconds += span.length();
      integral += value * span.length();
    }
    halves.at(round % 2).merge(halves.at(1 - round % 2));
    const Timeline& whole = halves.at(round % 2);
    EXPECT_LE(whole.buckets().size(), Timeline::max_buckets);
    EXPECT_EQ(std::fmod(whole.span_of(0).from, whole.width()), 0);
    EXPECT_NEAR(seconds_and_integral(whole).first, seconds, seconds * 1e-4);
    EXPECT_NEAR(seconds_and_integral(whole).second, integral, integral * 1e-4);
    for (const auto& bucket : whole.buckets())
      EXPECT_TRUE(bucket.min <= bucket.mean && bucket.mean <= bucket.max);
  }
}

TEST(Timeline, KeepsASpikeAndAGapAsItAges) {
  Timeline timeline;
  for (int i = 0; i < 2880; ++i)
    if (i < 1000 || i > 1200) timeline.add({t0 + 30.0 * i, t0 + 30.0 * (i + 1)}, i == 7 ? 64 : 1);
  EXPECT_EQ(timeline.width(), 1024);
  EXPECT_EQ(std::ranges::max(timeline.buckets(), {}, &Timeline::Bucket::max).max, 64);
  EXPECT_GE(std::ranges::count(timeline.buckets(), 0, &Timeline::Bucket::seconds), 4);
}

}  // namespace
}  // namespace crossjack::test
