#include <random>

#include "jobs.h"
#include "tracked_node.h"

// Each cgroup counts once, and in its own time.

namespace crossjack::test {
namespace {

NodeUsage left_running(NodeUsage usage) {
  usage.ended_at.reset();
  usage.complete = false;
  return usage;
}

void expect_whole(const Report& report, Seconds cpu_seconds) {
  EXPECT_EQ(report.cpu.seconds, cpu_seconds);
  EXPECT_EQ(report.coverage, 1);
  EXPECT_THAT(report.notes, IsEmpty());
}

TEST(Usages, ACgroupThatWasSentUnderTwoNamesCountsOnce) {
  const std::vector<std::pair<std::string, std::string>> other_names{
      {"", "n1"}, {"lab", "n1.example.org"}, {"", "n1.example.org"}, {"wrong", "n1"}, {"lab", "localhost"}};
  for (const auto& names : other_names)
    for (const std::size_t renamed : {0U, 1U}) {
      std::vector usages{left_running(steady_usage("1", "n1", {t0, t0 + 40}, 1)),
                         steady_usage("1", "n1", {t0, t0 + 100}, 1)};
      std::tie(usages[renamed].key.cluster, usages[renamed].key.node) = names;
      expect_whole(report_of(finished_run("1", 100), usages), 100);
    }
}

TEST(Usages, ANodeThatHadAnotherNodesNameCountsOnce) {
  expect_whole(report_of(on_nodes(finished_run("1", 100, 2), "n[1-2]"),
                         {left_running(steady_usage("1", "n2", {t0, t0 + 40}, 1)),
                          steady_usage("1", "n1", {t0, t0 + 100}, 1)}),
               100);
}

TEST(Usages, AStoredStubOfTheMemoryDirectoryHidesNothing) {
  for (const Timestamp seen_at : {t0 + 0.5, t0 + 100})
    for (const Figure end : {Figure(), Figure(seen_at), Figure(t0 + 100)}) {
      NodeUsage stub = left_running(steady_usage("1", "n1", {seen_at, seen_at}, 0));
      stub.key.inode = 7;
      stub.ended_at = end;
      stub.tally.stats["cpu_seconds"].reset();
      expect_whole(report_of(finished_run("1", 100), {stub, steady_usage("1", "n1", {t0, t0 + 100}, 1)}),
                   100);
    }
}

TEST(Usages, AStepOfTheServersClockCostsNothing) {
  for (const Seconds length : {5.0, 100.0, hour})
    for (const Seconds step : {-day, -600.0, -60.0, 60.0, 600.0, day}) {
      NodeUsage usage = steady_usage("1", "n1", {t0, t0 + length}, 1);
      usage.clock_offset = step;
      expect_whole(report_of(finished_run("1", length), {usage}), length);
    }
}

TEST(Usages, NorDoesItOnANodeWhoseClockIsWrongToo) {
  NodeUsage usage = steady_usage("1", "n1", {t0 + hour, t0 + hour + 5}, 1);
  for (const Seconds step : {-600.0, 600.0}) {
    usage.clock_offset = -hour + step;
    expect_whole(report_of(finished_run("1", 5), {usage}), 5);
  }
  usage.clock_offset = -hour - day;  // That is an earlier job with the same id.
  EXPECT_NE(report_of(finished_run("1", 5), {usage}).cpu.seconds, 5);
}

TEST(Usages, ANodesWrongClockIsStillCorrected) {
  for (const Seconds error : {-hour, -30.0, 30.0, hour}) {
    NodeUsage usage = steady_usage("1", "n1", {t0 + error, t0 + error + 100}, 1);
    usage.clock_offset = -error;
    expect_whole(report_of(finished_run("1", 100), {usage}), 100);
  }
}

// Slurm makes and removes a job's directories one hierarchy at a time.
class NodeOnV1 : public Node {
 protected:
  static std::string in(const std::string& hierarchy, const std::string& path = "uid_1000/job_42/") {
    return fmt::format("sys/fs/cgroup/{}/slurm/{}", hierarchy, path);
  }

  void make(const std::string& hierarchy) const {
    if (hierarchy == "memory") tree.write({{in("memory") + "memory.stat", "total_rss 4096\n"}});
    if (hierarchy == "cpuacct") tree.write({{in("cpuacct") + "cpuacct.usage", "0\n"}});
    if (hierarchy == "cpuset") tree.write({{in("cpuset") + "cpuset.cpus", "0\n"}});
  }
};

TEST_F(NodeOnV1, InWhateverOrderAndAtWhateverPaceAJobHasOneUsageAndNoWarning) {
  std::mt19937 random(1);
  std::vector<std::string> hierarchies{"memory", "cpuacct", "cpuset"};
  for (const std::string& hierarchy : hierarchies) tree.write({{in(hierarchy, "tasks"), ""}});
  Tracker& watching = start();
  for (int round = 0; round < 60; ++round) {
    std::set<UsageKey> keys;
    int ends = 0;
    const auto look = [&] {
      for (auto samples = random() % 3; samples > 0; --samples) {
        since_boot += 2;
        random() % 2 == 0 ? watching.sample_all() : watching.sample_due();
        for (const NodeUsage* usage : watching.running()) keys.insert(usage->key);
        EXPECT_THAT(watching.warnings(), IsEmpty()) << "in round " << round;
      }
    };
    std::ranges::shuffle(hierarchies, random);
    for (const std::string& hierarchy : hierarchies) {
      make(hierarchy);
      look();
    }
    watching.sample_all();
    std::ranges::shuffle(hierarchies, random);
    for (const std::string& hierarchy : hierarchies) {
      tree.remove(in(hierarchy));
      look();
    }
    watching.sample_all();
    for (const NodeUsage& usage : watching.take_finished()) {
      keys.insert(usage.key);
      ++ends;
    }
    ASSERT_EQ(keys.size(), 1) << "in round " << round;
    ASSERT_EQ(ends, 1);
  }
}

TEST_F(NodeOnV1, AUsageOfTheMemoryDirectoryThatWasPublishedIsEnded) {
  make("memory");
  tree.write({{"sys/fs/cgroup/cpuacct/tasks", ""}});
  Tracker& watching = start();
  const UsageKey first = only(watching).key;
  make("cpuacct");
  EXPECT_EQ(next_sample(watching).tally.value("cpu_seconds"), 0);
  const NodeUsage ended = watching.take_finished().at(0);
  EXPECT_EQ(ended.key, first);
  EXPECT_TRUE(ended.ended_at);
}

TEST_F(NodeOnV1, AJobThatRunsWithoutCpuAccountingIsReportedWhereEarlierOnesHadIt) {
  make("memory");
  tree.write({{in("cpuacct", "tasks"), ""}, {in("memory") + "step_0/cgroup.procs", "11\n"}});
  add_process(11, "fit", 1000, 1, 0);
  Tracker& watching = start();
  EXPECT_THAT(watching.running(), IsEmpty());
  EXPECT_EQ(next_sample(watching).tally.value("memory_used_bytes"), 4096);
  EXPECT_THAT(watching.warnings(), ElementsAre(HasSubstr("no CPU accounting")));
}

}  // namespace
}  // namespace crossjack::test
