#include <poll.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "base/text.h"
#include "tracked_node.h"

namespace crossjack::test {
namespace {

TEST_F(Node, FindsAJobNamedBySluid) {
  const std::string job = scope + "s5K1KKYAYG5D00/";
  tree.write({{job + "cpu.stat", cpu_stat(2)},
              {job + "step_0/slurm/cgroup.procs", "9\n10\n"},
              {job + "step_0/user/task_0/cgroup.procs", "11\n"},
              {"proc/9/cmdline", "slurmstepd: [666.0]"},
              {"proc/10/cmdline", "slurmstepd: [42.0]"},
              {"proc/11/cmdline", "slurmstepd: [777.0]"},
              {scope + "system/cgroup.procs", ""},
              {scope + "odd/cpu.stat", cpu_stat(9)}});
  add_process(9, "prolog", 1000, 10, 0);
  add_process(10, "slurmstepd", 0, 1, 0);
  add_process(11, "slurmstepd", 1000, 10, 0);
  const NodeUsage usage = only(start());
  EXPECT_EQ(usage.raw_id, "42");
  EXPECT_EQ(usage.key.job, "s5K1KKYAYG5D00");
  EXPECT_EQ(usage.uid, 1000);
  EXPECT_EQ(usage.tally.value("cpu_seconds"), 2);
}

TEST_F(Node, FindsScopesThatAreNamedAfterTheNodeInAnySlice) {
  tree.write({{"sys/fs/cgroup/docker.slice/docker-1.scope/hpc.slice/n1_slurmstepd.scope/job_42/cpu.stat",
               cpu_stat(2)}});
  Tracker& found = start();
  EXPECT_EQ(only(found).key.node, "n1");
  EXPECT_THAT(found.node_names(), ElementsAre("n1"));
}

TEST_F(Node, FindsV1ControllersOfAHybridNodeByTheMountTable) {
  const std::string job = "slurm_n1.example.org/uid_1000/job_42/";
  tree.write({{"proc/mounts",
               "none /sys/fs/cgroup/unified cgroup2 rw 0 0\ncgroup /cg/a cgroup rw,cpu,cpuacct 0 0\ncgroup "
               "/cg/b cgroup rw,memory 0 0\n"},
              {"sys/fs/cgroup/unified/cgroup.procs", ""},
              {"cg/a/" + job + "cpuacct.usage", "2000000000\n"},
              {"cg/b/" + job + "memory.stat", "total_rss 4096\n"},
              {"cg/b/slurm_n1.example.org/uid_x/job_1/memory.stat", ""}});
  const NodeUsage usage = only(start());
  EXPECT_EQ(usage.uid, 1000);
  EXPECT_EQ(usage.key.node, "n1.example.org");
  EXPECT_EQ(usage.tally.value("cpu_seconds"), 2);
  EXPECT_EQ(usage.tally.value("memory_used_bytes"), 4096);
}

TEST_F(Node, WithoutCpuAccountingItReportsMemoryAndNamesTheSetting) {
  tree.write({{"sys/fs/cgroup/memory/slurm/uid_1000/job_42/memory.stat", "total_rss 4096\n"}});
  Tracker& found = start();
  EXPECT_EQ(only(found).tally.value("memory_used_bytes"), 4096);
  EXPECT_EQ(only(found).tally.value("cpu_seconds"), std::nullopt);
  EXPECT_THAT(found.warnings(), ElementsAre(HasSubstr("jobacct_gather/cgroup")));
}

TEST_F(Node, AJobThatAUserMakesUpInTheirOwnSubtreeIsIgnored) {
  if (::geteuid() != 0) GTEST_SKIP() << "giving a directory away needs root";
  tree.write({{"sys/fs/cgroup/user.slice/user@1000.service/slurmstepd.scope/job_42/cpu.stat", cpu_stat(2)}});
  ASSERT_EQ(::chown((tree.path() + "/sys/fs/cgroup/user.slice/user@1000.service").c_str(), 1000, 1000), 0);
  EXPECT_THAT(start().running(), IsEmpty());
}

TEST_F(Node, AnEmptyCgroupIsAnIdleJob) {
  tree.write({{scope + "job_42/cpu.stat", cpu_stat(0)}, {scope + "job_42/step_extern/cgroup.procs", ""}});
  EXPECT_EQ(only(start()).tally.value("processes"), 0);
}

TEST_F(Node, AJobBetweenTwoSamplesIsMeasuredToItsEnd) {
  tree.write({{scope + "system/cgroup.procs", ""}});
  Tracker& watching = start();
  tree.write(
      {{scope + "job_42/cpu.stat", cpu_stat(0)}, {scope + "job_42/step_0/user/task_0/cgroup.procs", ""}});
  watching.sample_due();
  since_boot += 0.05;
  tree.write({{scope + "job_42/cpu.stat", cpu_stat(0.05)}});
  tree.remove(scope + "job_42/step_0/user/task_0");
  watching.sample_due();
  tree.write({{scope + "job_42/cpu.stat", ""}});
  tree.remove(scope + "job_42");
  watching.sample_due();

  const auto finished = watching.take_finished();
  ASSERT_EQ(finished.size(), 1);
  EXPECT_EQ(finished[0].tally.value("cpu_seconds"), 0.05);
  EXPECT_TRUE(finished[0].complete);
}

TEST_F(Node, AnEndIsReadWhileTheSamplingThreadIsHeldUp) {
  for (const bool misses_another_step : {false, true}) {
    tree.write(
        {{scope + "job_42/cpu.stat", cpu_stat(1)}, {scope + "job_42/step_0/user/task_0/cgroup.procs", ""}});
    if (misses_another_step) tree.write({{scope + "job_42/step_1/cgroup.procs", ""}});
    Tracker& watching = start();
    watching.catch_ends();
    tree.write({{scope + "job_42/cpu.stat", cpu_stat(2)}});
    tree.remove(scope + "job_42/step_0/user/task_0");
    pollfd news{watching.descriptor(), POLLIN, 0};
    ASSERT_EQ(::poll(&news, 1, 60'000), 1);
    tree.write({{scope + "job_42/cpu.stat", ""}});
    tree.remove(scope + "job_42");
    watching.sample_due();

    const NodeUsage usage = watching.take_finished().at(0);
    EXPECT_EQ(usage.complete, !misses_another_step);
    EXPECT_EQ(usage.tally.value("cpu_seconds"), misses_another_step ? 1 : 2);
  }
}

TEST_F(Node, AJobThatIsFirstSeenAfterItsTasksHaveEndedIsComplete) {
  tree.write({{scope + "job_42/cpu.stat", cpu_stat(0.05)},
              {scope + "job_42/step_0/cpu.stat", cpu_stat(0.05)},
              {scope + "job_42/step_0/slurm/cgroup.procs", "10\n12\n"},
              {scope + "job_42/step_0/user/task_0/cgroup.procs", ""}});
  add_process(10, "slurmstepd", 0, 1, 0);
  add_process(12, "task-epilog", 1000, 10, 0);
  Tracker& watching = start();
  next_sample(watching);
  tree.write({{scope + "job_42/cpu.stat", ""}});
  tree.remove(scope + "job_42");
  watching.sample_due();
  EXPECT_TRUE(watching.take_finished().at(0).complete);
}

TEST_F(Node, AMissedLastReadingIsAdmitted) {
  tree.write(
      {{scope + "job_42/cpu.stat", cpu_stat(1)}, {scope + "job_42/step_0/user/task_0/cgroup.procs", ""}});
  Tracker& watching = start();
  since_boot += 20;
  tree.write({{scope + "job_42/cpu.stat", ""}});
  tree.remove(scope + "job_42");
  watching.sample_due();

  const auto finished = watching.take_finished();
  ASSERT_EQ(finished.size(), 1);
  EXPECT_FALSE(finished[0].complete);
  EXPECT_EQ(finished[0].sampled_at, t0 + 1000);
  EXPECT_EQ(finished[0].ended_at, t0 + 1020);
}

TEST_F(Node, ACgroupThatIsMadeAgainIsAnotherUsage) {
  tree.write({{scope + "job_42/cpu.stat", cpu_stat(3)}});
  Tracker& watching = start();
  tree.remove(scope + "job_42");
  tree.write({{scope + "job_42/cpu.stat", cpu_stat(2)}});
  since_boot += 30;
  watching.sample_all();

  const auto finished = watching.take_finished();
  ASSERT_EQ(finished.size(), 1);
  EXPECT_EQ(finished[0].tally.value("cpu_seconds"), 3);
  EXPECT_EQ(only(watching).tally.value("cpu_seconds"), 2);
  EXPECT_NE(only(watching).key, finished[0].key);
}

TEST_F(Node, YoungJobsAreSampledOftenAndOldOnesOnlyRegularly) {
  tree.write({{scope + "system/cgroup.procs", ""}});
  Tracker& watching = start();
  tree.write({{scope + "job_42/cpu.stat", cpu_stat(0)}});
  watching.sample_due();
  EXPECT_NEAR(watching.next_due() - watching.now(), 0.25, 0.001);
  int samples = 0;
  for (; std::isfinite(watching.next_due()) && samples < 100; ++samples) {
    since_boot = watching.next_due() - t0 + 0.001;
    watching.sample_due();
  }
  EXPECT_NEAR(samples, 50, 10);
  EXPECT_NEAR(since_boot - 1000, 250, 30);
}

TEST_F(Node, ARestartKeepsTotalsAndLeavesAGap) {
  tree.write({{scope + "job_42/cpu.stat", cpu_stat(0)},
              {scope + "job_42/step_0/user/task_0/cgroup.procs", "11\n"},
              {scope + "job_43/cpu.stat", cpu_stat(7)}});
  add_process(11, "fit", 1000, 1, 100);
  Tracker& first = start();
  since_boot += 30;
  tree.write({{scope + "job_42/cpu.stat", cpu_stat(30)}});
  first.sample_all();
  std::vector<NodeUsage> saved{*first.running().at(0), *first.running().at(1)};

  since_boot += 10;
  tree.write({{scope + "job_42/cpu.stat", cpu_stat(40)}});
  add_process(11, "fit", 1000, 1, 150);
  tree.remove(scope + "job_43");
  Tracker& second = start(std::move(saved));
  const NodeUsage usage = only(second);
  EXPECT_EQ(usage.tally.value("cpu_seconds"), 40);
  EXPECT_EQ(usage.tally.stats["cpu_seconds"].value_or(Stat{}).seconds, 30);
  EXPECT_EQ(usage.tally.value("write_bytes"), 150);
  EXPECT_THAT(usage.tally.programs, ElementsAre(testing::Field(&Program::cpu_seconds, 1)));
  const NodeUsage gone = second.take_finished().at(0);
  EXPECT_EQ(gone.tally.value("cpu_seconds"), 7);
  EXPECT_EQ(gone.ended_at, gone.sampled_at + 10);  // What it did meanwhile is unknown.
}

TEST_F(Node, AnAgentThatWasHeldUpLeavesAGapToo) {
  tree.write({{scope + "job_42/cpu.stat", cpu_stat(0)}});
  Tracker& watching = start();
  for (const Seconds pause : {30, 600, 30}) {
    since_boot += pause;
    watching.sample_all();
  }
  EXPECT_EQ(only(watching).tally.stats["cpu_seconds"].value_or(Stat{}).seconds, 60);
}

TEST_F(Node, IoOfEndedProcessesIsCountedOnce) {
  const std::string procs = scope + "job_42/step_0/user/task_0/cgroup.procs";
  tree.write({{scope + "job_42/cpu.stat", cpu_stat(0)}, {procs, "11\n12\n13\n"}});
  add_process(11, "bash", 1000, 1, 1);
  add_process(12, "child", 1000, 11, 20, 'R');
  add_process(13, "orphan", 1000, 1, 300, 'D');
  Tracker& watching = start();
  EXPECT_EQ(only(watching).tally.value("threads_running"), 1);
  EXPECT_EQ(only(watching).tally.value("threads_blocked"), 1);

  tree.write({{procs, "11\n"}});
  add_process(11, "bash", 1000, 1, 1 + 25);
  since_boot += 30;
  watching.sample_all();
  EXPECT_EQ(only(watching).tally.value("write_bytes"), 326);
}

TEST_F(Node, IoToStorageCountsOnceThroughAVolumeAndAlsoOverTheNetwork) {
  const std::string job = scope + "job_42/";
  const std::string lines =
      "259:0 253:0 rbytes=0 wbytes=70\n253:1 259:0 rbytes=0 wbytes=30\n259:0 rbytes=0 wbytes=40\n"
      "(unknown) rbytes=0 wbytes=70\n";
  tree.write({{"proc/diskstats", "259 0 nvme0n1 1\n253 0 dm-0 1\n"},
              {"sys/block/nvme0n1/device/model", ""},
              {job + "io.stat", lines},
              {job + "step_0/io.stat", lines},
              {job + "step_0/user/task_0/cgroup.procs", "11\n"}});
  add_process(11, "fit", 1000, 1, 0);
  tree.write({{"proc/11/io", "rchar: 0\nwchar: 0\nread_bytes: 900\nwrite_bytes: 0\n"}});
  Tracker& watching = start();
  for (const NodeUsage& usage : {only(watching), next_sample(watching)}) {
    EXPECT_EQ(usage.tally.value("storage_write_bytes"), 70);
    EXPECT_EQ(usage.tally.value("storage_read_bytes"), 900);
  }
}

TEST_F(Node, AProcessWhoseOwnerCannotBeReadDoesNotNameTheJob) {
  tree.write({{scope + "s5K1KKYAYG5D00/step_0/slurm/cgroup.procs", "9\n"},
              {"proc/9/cmdline", "slurmstepd: [666.0]"}});
  EXPECT_EQ(only(start()).raw_id, "");
}

TEST_F(Node, KillsInTasksAddUpOnV1AndOutlastThem) {
  const std::string job = "sys/fs/cgroup/memory/slurm/uid_1000/job_42/";
  tree.write({{job + "memory.stat", "total_rss 1\n"},
              {job + "step_0/task_0/memory.oom_control", "oom_kill_disable 0\nunder_oom 0\noom_kill 1\n"},
              {job + "step_1/task_0/memory.oom_control", "oom_kill 2\n"}});
  Tracker& watching = start();
  tree.remove(job + "step_0");
  since_boot += 30;
  watching.sample_all();
  EXPECT_EQ(only(watching).tally.value("oom_kills"), 3);
}

TEST_F(Node, ThousandsOfStepsTakeBoundedRoomAndKeepTheirTotals) {
  tree.write({{scope + "job_42/cpu.stat", cpu_stat(0)}});
  Tracker& watching = start();
  add_process(11, "fit", 1000, 1, 10);
  for (int step = 0; step < 100; ++step) {
    const std::string path = fmt::format("{}job_42/step_{}", scope, step);
    tree.write({{path + "/cpu.stat", cpu_stat(step == 3 ? 99 : 1)}, {path + "/cgroup.procs", "11\n"}});
    watching.sample_due();
    tree.remove(path);
    watching.sample_due();
  }
  const NodeUsage usage = only(watching);
  EXPECT_EQ(usage.steps.size(), TrackedJob::most_finished_steps);
  EXPECT_EQ(usage.steps_left_out, 100 - TrackedJob::most_finished_steps);
  EXPECT_EQ(usage.steps.at(0).name, "3");
  EXPECT_EQ(usage.tally.value("write_bytes"), 1000);
}

// On the kernel's own cgroup v2, below our cgroup. The tree has no /proc, so the agent cannot watch the task.
TEST_F(Node, TheKernelTellsWhenAStepsLastTaskHasGone) {
  namespace fs = std::filesystem;
  const std::string groups(Dir("/proc/self").read("cgroup").value_or(""));
  const std::string own(
      trim(std::string_view(groups).substr(std::min(groups.rfind("0::"), groups.size() - 3) + 3)));
  const std::string mount =
      fs::exists("/sys/fs/cgroup/unified") ? "/sys/fs/cgroup/unified" : "/sys/fs/cgroup";
  const fs::path top = fmt::format("{}{}/crossjack-test-{}", mount, own, ::getpid());
  const fs::path tasks = top / "slurmstepd.scope/job_42/step_0/user";
  std::error_code error;
  if (!fs::exists(mount + "/cgroup.controllers") || !fs::create_directories(tasks, error)) {
    ASSERT_EQ(std::getenv("CI"), nullptr) << "CI needs root and cgroup v2";
    GTEST_SKIP() << "needs root and cgroup v2";
  }
  fs::create_directories(tree.path() + "/sys/fs");
  fs::create_directory_symlink(top, tree.path() + "/sys/fs/cgroup");
  const pid_t task = ::fork();
  if (task == 0) ::_exit(::pause());
  std::ofstream(tasks / "cgroup.procs") << task;

  Tracker& watching = start();
  EXPECT_FALSE(only(watching).steps.at(0).complete);
  ::kill(task, SIGKILL);
  ::waitpid(task, nullptr, 0);
  pollfd news{watching.descriptor(), POLLIN, 0};
  while (!only(watching).steps.at(0).complete && ::poll(&news, 1, 20'000) > 0) watching.sample_due();
  EXPECT_TRUE(only(watching).steps.at(0).complete);
  for (fs::path group = tasks; group != top.parent_path(); group = group.parent_path())
    fs::remove(group, error);
}

}  // namespace
}  // namespace crossjack::test
