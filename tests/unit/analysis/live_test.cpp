#include "analysis/live/live.h"

#include <random>

#include "base/error.h"
#include "base/text.h"
#include "model/accumulate.h"
#include "model/json/live_json.h"
#include "model/wire/usage_codec.h"
#include "output/text/live_text.h"
#include "output/text/phrases.h"
#include "store/redis/redis.h"
#include "support.h"

namespace crossjack {
namespace {

constexpr Timestamp start = 1'800'000'000;

Figure growth_of(Seconds length, const std::function<Bytes(Seconds)>& memory) {
  NodeUsage usage;
  for (int sample = 0; sample * 30 <= length; ++sample) {
    Sample taken;
    taken.reading["memory_used_bytes"] = memory(sample * 30);
    accumulate(usage.tally, &usage.timelines, taken, {start + sample * 30});
  }
  return memory_growth_in(usage.timelines);
}

TEST(Live, OnlySteadyGrowthIsGrowth) {
  std::mt19937 random(5);
  for (int round = 0; round < 20; ++round) {
    const Seconds length = std::uniform_real_distribution(hour, day)(random);
    const double rate = std::uniform_real_distribution(1e5, 1e7)(random);
    EXPECT_NEAR(growth_of(length, [&](Seconds age) { return gibibyte + rate * age; }).value_or(0), rate,
                rate / 10);
    EXPECT_FALSE(growth_of(length, [&](Seconds age) { return rate * std::min(age, length / 2); }));
    EXPECT_FALSE(growth_of(length, [&](Seconds age) { return age < 0.95 * length ? 0 : gibibyte; }));
  }
}

TEST(Live, AMetricWithALabelReachesTopAndTheJobsPage) {
  NodeUsage usage = test::steady_usage("7", "n1", {start, start + hour}, 1, gibibyte);
  const auto top = [&] {
    const LiveJob job = live_job_of(nullptr, {live_node_of(usage, 30, false)}, {}, start + hour);
    const LiveView view = live_view_of({job}, true, {}, start + hour);
    return views::live_text(views::live_view_from_json(views::live_view_json(view)), {});
  };
  EXPECT_THAT(top(), testing::Not(testing::HasSubstr("OOM kills")));
  usage.tally.stats["oom_kills"] = Stat{.value = 2};
  EXPECT_THAT(top(), testing::HasSubstr("OOM kills 2\n"));

  Report report;
  report.metrics["oom_kills"].value = 2;
  EXPECT_EQ(views::metric_gauges_of(report).at(0).detail, "2");
}

TEST(Live, WarnsOnlyIfTheMemoryLimitComesBeforeTheTimeLimit) {
  LiveNode node{{.memory_used_bytes = 400, .memory_limit_bytes = 1000}};
  node.name = "n1";
  node.sample_time = start;
  node.memory_growth_bytes_per_second = 1;
  crossjack::Run run;
  run.elapsed_seconds = 100;
  run.time_limit_seconds = 800;
  EXPECT_EQ(live_job_of(&run, {node}, {}, start).out_of_memory_in_seconds, 600);
  run.time_limit_seconds = 650;
  EXPECT_TRUE(live_job_of(&run, {node}, {}, start).warnings.empty());
}

TEST(Live, ANodeIsIdleOnlyIfItsAgentHasReportedSinceTheJobBegan) {
  crossjack::Run run = test::finished_run("1", 100, 8);
  run.started_at = start;
  const auto heard_at = [&](Timestamp time) {
    return live_job_of(
        &run, {},
        [&](const std::string& /*node*/) {
          return Heard{time, true};
        },
        start + 20);
  };
  EXPECT_EQ(heard_at(start + 5).cpus_busy, 0);
  EXPECT_EQ(heard_at(start - 5).cpus_busy, std::nullopt);
  EXPECT_EQ(heard_at(start - 5).nodes.at(0).status, "unknown");
}

TEST(Live, SlurmsRecordSaysHowManyCpusAJobHas) {
  const auto cpus_with = [](Figure on_n1, Figure on_n2) {
    crossjack::Run run = test::finished_run("1", 100, 8);
    run.node_list = "n[1-2]";
    std::vector<LiveNode> nodes{{{.cpus = on_n1, .cpus_busy = 1}}, {{.cpus = on_n2, .cpus_busy = 1}}};
    std::tie(nodes[0].name, nodes[1].name) = std::pair("n1", "n2");
    nodes[0].sample_time = nodes[1].sample_time = start;
    const LiveJob job = live_job_of(&run, nodes, {}, start);
    EXPECT_EQ(job.cpus, 8);
    return std::pair(test::known(job.nodes.at(0).cpus), test::known(job.nodes.at(1).cpus));
  };
  EXPECT_EQ(cpus_with(6, 2), std::pair(6.0, 2.0));
  EXPECT_EQ(cpus_with(12, 4), std::pair(6.0, 2.0));  // Two threads for each of Slurm's CPUs.
  EXPECT_EQ(cpus_with(128, 128), std::pair(4.0, 4.0));
  EXPECT_EQ(cpus_with(6, std::nullopt), std::pair(6.0, 2.0));
  EXPECT_EQ(cpus_with(std::nullopt, std::nullopt), std::pair(4.0, 4.0));
}

TEST(Live, ANodeThatWasRenamedCountsOnce) {
  const crossjack::Run run = test::finished_run("1", 100);
  std::vector<LiveNode> nodes(2, {{.cpus_busy = 1}});
  std::tie(nodes[0].name, nodes[1].name) = std::pair("localhost", "n1");
  for (LiveNode& node : nodes) node.start_time = node.sample_time = start;
  EXPECT_EQ(live_job_of(&run, nodes, {}, start).cpus_busy, 1);
}

TEST(Live, AnAllocationOfUnknownUseIsNotCountedAsIdle) {
  LiveUse total;
  total += {.cpus = 2, .cpus_busy = 2, .memory_limit_bytes = 5};
  total += {.cpus = 8};
  EXPECT_EQ(total.cpus, 2);
  EXPECT_FALSE(total.memory_limit_bytes);
}

TEST(Live, ProcessesSurviveTheWireAndJson) {
  NodeUsage usage{.key = {.job = "1"},
                  .steps = {{.name = "0", .processes = {{7, "a\"[b", "R", 2, 1.5, 4096}}}}};
  usage.earlier["cpu_seconds"] = 3;
  const NodeUsage sent = wire::decode_summary(wire::encode_summary(usage));
  EXPECT_EQ(sent, usage);
  const LiveNode node = views::live_node_from_json(views::live_node_json(live_node_of(sent, 30, true)));
  EXPECT_EQ(static_cast<const ProcessUsage&>(node.processes.at(0)), usage.steps[0].processes[0]);
  EXPECT_EQ(node.cpu_seconds, 3);
  EXPECT_FALSE(node.cpus_busy);
}

TEST(Live, RedisUrls) {
  const RedisAddress address = RedisAddress::parse("rediss://a%40nn@[::1]/3");
  EXPECT_EQ(std::tie(address.user, address.tls, address.host, address.port, address.database),
            std::tuple("a@nn", true, "::1", 6379, "3"));
  EXPECT_THROW(RedisAddress::parse("redis://ann:password@host"), UsageError);
}

}  // namespace
}  // namespace crossjack
