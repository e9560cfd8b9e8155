#include "analysis/report/roofline.h"

#include <gmock/gmock.h>

#include <random>

#include "analysis/report/job_rooflines.h"
#include "collect/roofline/instructions.h"
#include "collect/roofline/marks.h"
#include "output/html/roofline_svg.h"

namespace crossjack::test {
namespace {

std::vector<Roof> eight_core_roofs() {
  return {{"double", "compute", 1, 40e9},  {"single", "compute", 1, 80e9},  {"memory", "bandwidth", 1, 10e9},
          {"double", "compute", 8, 300e9}, {"single", "compute", 8, 600e9}, {"memory", "bandwidth", 8, 30e9}};
}

Roofline judged(RooflinePoint point) {
  Roofline roofline{.subject = "cpu", .roofs = eight_core_roofs()};
  choose_roofs(point, roofline.roofs);
  roofline.points = {point};
  judge(roofline);
  return roofline;
}

TEST(Instructions, CountForEachLane) {
  for (const auto& [name, operands, flops, single] :
       {std::tuple("vfmadd231pd", "ymm0, ymm1, ymmword ptr [rax]", 8, 0),
        std::tuple("vfnmsub132ss", "xmm0, xmm1, xmm2", 2, 2),
        std::tuple("vmulps", "zmm0, zmm1, zmm2", 16, 16), std::tuple("addsd", "xmm0, qword ptr [rax]", 1, 0),
        std::tuple("faddp", "st(1)", 1, 0), std::tuple("movsd", "xmm0, xmm1", 0, 0),
        std::tuple("vxorps", "ymm0, ymm0, ymm0", 0, 0), std::tuple("vpaddd", "ymm0, ymm0, ymm0", 0, 0),
        std::tuple("add", "rax, 1", 0, 0), std::tuple("vpminsd", "ymm0, ymm0, ymm0", 0, 0),
        std::tuple("fmla", "v0.4s, v1.4s, v2.s[0]", 8, 8), std::tuple("fmul", "v0.2d, v1.2d, v2.2d", 2, 0),
        std::tuple("fmadd", "d0, d1, d2, d3", 2, 0), std::tuple("fmov", "d0, d1", 0, 0),
        std::tuple("add", "v0.4s, v1.4s, v2.4s", 0, 0)}) {
    const roofline::Counts counts = roofline::counts_of_instruction(name, operands);
    EXPECT_EQ(std::tie(counts.flops, counts.single_flops), std::tuple(flops, single)) << name;
  }
}

TEST(Regions, NestedAndOverlappingCallsCountOnce) {
  const auto mark = [](pid_t pid, bool begins, double time) {
    return roofline::Mark{pid, begins, "a", time, time, {.flops = 10 * time}};
  };
  const std::vector marks{mark(1, false, 0), mark(1, true, 1),  mark(1, true, 2),  mark(2, true, 3),
                          mark(1, false, 4), mark(1, false, 5), mark(2, false, 6), mark(2, true, 7)};
  const roofline::Region each = roofline::regions_in(marks, true).at("a");
  EXPECT_EQ(std::tie(each.seconds, each.cpu_seconds, each.calls, each.counts.flops), std::tuple(5, 7, 2, 70));
  EXPECT_EQ(roofline::regions_in(marks, false).at("a").counts.flops, 50);
}

TEST(Roofline, APointHasTheRoofsOfItsCoresAndPrecision) {
  const Roofline streaming =
      judged({.flops = 0.8e9, .bytes = 8e9, .seconds = 1, .cpus_busy = 1, .single_share = 0});
  EXPECT_EQ(streaming.verdict,
            "It is bound by memory bandwidth, and reaches 80% of the 1.0 GFLOP/s that this allows.");
  EXPECT_THAT(streaming.advice,
              testing::ElementsAre(testing::HasSubstr("fewer bytes"), testing::HasSubstr("3.0 times")));
  const Roofline scalar =
      judged({.flops = 16e9, .bytes = 0, .seconds = 1, .cpus_busy = 2, .single_share = 1, .vector_share = 0});
  EXPECT_NEAR(scalar.points[0].share_of_attainable.value_or(0), 0.1, 1e-9);
  EXPECT_THAT(scalar.advice[0], testing::HasSubstr("scalar"));
  EXPECT_THAT(judged({.flops = 1e6, .bytes = 1e8, .seconds = 1}).verdict,
              testing::HasSubstr("something else"));
  EXPECT_EQ(judged({.flops = 0, .bytes = 1, .seconds = 1}).points[0].bound, "");
}

TEST(Roofline, AnyPointCanBeJudgedAndDrawn) {
  std::mt19937 random(9);
  const auto any = [&] {
    return random() % 8 == 0 ? 0 : std::pow(10, static_cast<double>(random() % 200) / 10);
  };
  for (int round = 0; round < 300; ++round) {
    const Roofline roofline =
        judged({.flops = any(), .bytes = any(), .seconds = any() / 1e9, .cpus_busy = random() % 12});
    const RooflinePoint& point = roofline.points[0];
    EXPECT_LE(point.attainable_flops_per_second, point.peak_flops_per_second);
    EXPECT_THAT(views::roofline_svg(roofline), testing::Not(testing::ContainsRegex("[ \"(-](nan|inf)")));
  }
}

TEST(Roofline, AGpusIsDerivedFromItsBusiestPipe) {
  Report run;
  run.elapsed_seconds = 100;
  run.gpu.cards = {{.model = "NVIDIA H100 80GB HBM3"}};
  run.gpu.activity = {{"tensor_activity", 0.3}, {"fp32_activity", 0.1}, {"memory_activity", 0.75}};
  const auto rooflines = rooflines_of(run, std::nullopt);
  ASSERT_EQ(rooflines.size(), 1);
  const RooflinePoint& point = rooflines[0].points[0];
  EXPECT_EQ(std::tie(rooflines[0].derived, point.bound), std::tuple(true, "memory"));
  EXPECT_NEAR(point.flops_per_second.value_or(0), 0.3 * 989e12, 1e6);
  EXPECT_NEAR(point.share_of_attainable.value_or(0), 0.75, 1e-9);
  for (const GpuCard& card :
       {GpuCard{.model = "NVIDIA GH200 480GB"}, GpuCard{.model = "NVIDIA H200", .slice = "1g.18gb"}}) {
    run.gpu.cards = {card};
    EXPECT_THAT(rooflines_of(run, std::nullopt), testing::IsEmpty());
  }
}

}  // namespace
}  // namespace crossjack::test
