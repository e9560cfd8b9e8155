#include "jobs.h"
#include "tracked_node.h"

// A site's Prolog, Epilog, InitScript and SPANK plugins run in a job's cgroup, and are not the job's.

namespace crossjack::test {
namespace {

class SiteOnV2 : public Node {
 protected:
  struct Use {
    Seconds cpu = 0;
    int mebibytes = 0;
    int peak = 0;
  };

  void set(const std::string& group, Use use) const {
    tree.write({{job + group + "cpu.stat", cpu_stat(use.cpu)},
                {job + group + "memory.stat", fmt::format("anon {:.0f}\nfile 0\n", use.mebibytes * mebibyte)},
                {job + group + "memory.peak", fmt::format("{:.0f}\n", use.peak * mebibyte)}});
  }

  // The extern step, with slurmstepd and its `sleep`, and nothing but the site's use.
  void hold_open(Use site, const char* beside_stepd = "10\n") const {
    for (const char* group : {"", "step_extern/", "step_extern/slurm/"}) set(group, site);
    set("step_extern/user/", {});
    tree.write({{job + "step_extern/slurm/cgroup.procs", beside_stepd},
                {job + "step_extern/user/task_0/cgroup.procs", "11\n"}});
    add_process(10, "slurmstepd", 0, 1, 0);
    add_process(11, "sleep", 0, 10, 0);
  }

  const std::string job = scope + "job_42/";
};

TEST_F(SiteOnV2, APrologLeavesTheNodeUnused) {
  hold_open({1, 500, 500}, "10\n12\n13\n");
  add_process(12, "prolog", 0, 10, 1000);
  add_process(13, "quota", 1000, 12, 1000);  // Through runuser.
  Tracker& watching = start();
  hold_open({20, 0, 900});
  add_process(10, "slurmstepd", 0, 1, 5000);
  NodeUsage usage = next_sample(watching);
  EXPECT_EQ(usage.tally.peak("processes"), 0);
  EXPECT_EQ(usage.tally.value("cpu_seconds"), 0);
  EXPECT_EQ(usage.tally.memory_peak(), 0);
  EXPECT_EQ(usage.tally.value("write_bytes"), 0);
  EXPECT_THAT(usage.tally.programs, IsEmpty());

  usage.clock_offset = t0 - usage.started_at;
  usage.key.node = "n1";
  EXPECT_EQ(report_of(finished_run("42", 30), {usage}).nodes.at(0).status, "unused");
}

TEST_F(SiteOnV2, AJobKeepsItsOwnPeakUnderAHigherOneOfTheSites) {
  hold_open({20, 0, 900});  // The Prolog came and went unseen.
  Tracker& watching = start();
  set("step_batch/", {7, 10, 300});
  set("", {27, 10, 900});
  const NodeUsage usage = next_sample(watching);
  EXPECT_EQ(usage.tally.value("cpu_seconds"), 7);
  EXPECT_EQ(usage.tally.memory_peak(), 300 * mebibyte);
  EXPECT_EQ(usage.steps.at(0).tally.value("cpu_seconds"), 0);
}

TEST_F(SiteOnV2, AnEpilogAddsNothingEvenIfItIsNeverSeen) {
  hold_open({});
  set("", {7, 0, 300});
  Tracker& watching = start();
  tree.write({{job + "step_extern/user/task_0/cgroup.procs", ""}});
  next_sample(watching);
  tree.remove(job + "step_extern");
  set("", {27, 0, 900});
  watching.sample_due();
  tree.remove(job);
  watching.sample_due();
  const NodeUsage usage = watching.take_finished().at(0);
  EXPECT_EQ(usage.tally.value("cpu_seconds"), 7);
  EXPECT_EQ(usage.tally.memory_peak(), 300 * mebibyte);
  EXPECT_TRUE(usage.complete);
}

TEST_F(SiteOnV2, WithoutSlurmsSleepALogoutDoesNotEndTheAllocation) {
  hold_open({});
  add_process(11, "bash", 1000, 1, 0);
  set("", {7, 0, 300});
  Tracker& watching = start();
  tree.write({{job + "step_extern/user/task_0/cgroup.procs", ""}});
  next_sample(watching);
  for (const char* group : {"", "step_extern/"}) set(group, {27, 50, 300});  // A session between two samples.
  const NodeUsage usage = next_sample(watching);
  EXPECT_EQ(usage.tally.value("cpu_seconds"), 27);
  EXPECT_EQ(usage.tally.value("memory_used_bytes"), 50 * mebibyte);
}

TEST_F(SiteOnV2, APluginsProgramStaysOutAfterItsStepButATaskEpilogIsTheUsers) {
  hold_open({});
  for (const char* group : {"", "step_0/", "step_0/slurm/"}) set(group, {5});
  tree.write({{job + "step_0/slurm/cgroup.procs", "20\n21\n22\n"}});
  add_process(20, "slurmstepd", 0, 1, 0);
  add_process(21, "mkfs", 0, 20, 1000);
  add_process(22, "tidy", 1000, 20, 7);
  Tracker& watching = start();
  EXPECT_THAT(only(watching).tally.programs, ElementsAre(testing::Field(&Program::name, "tidy")));
  tree.write({{job + "step_0/slurm/cgroup.procs", "20\n"}});
  add_process(20, "slurmstepd", 0, 1, 1007);
  EXPECT_EQ(next_sample(watching).tally.value("write_bytes"), 7);
  tree.remove(job + "step_0");
  next_sample(watching);
  set("", {8});
  EXPECT_EQ(next_sample(watching).tally.value("cpu_seconds"), 3);
}

TEST_F(Node, APrologsMemoryIsNotTheJobsOnV1) {
  const std::string job = "sys/fs/cgroup/memory/slurm/uid_1000/job_42/";
  const std::string stat = "cache 0\nrss 900\ntotal_cache 0\ntotal_rss 904\n";
  tree.write({{"sys/fs/cgroup/cpuacct/slurm/uid_1000/job_42/step_extern/cpuacct.usage", "0\n"},
              {job + "memory.stat", stat},
              {job + "memory.max_usage_in_bytes", "904\n"},
              {job + "step_extern/memory.stat", stat},
              {job + "step_extern/memory.max_usage_in_bytes", "904\n"},
              {job + "step_extern/cgroup.procs", "10\n12\n"},
              {job + "step_extern/task_0/cgroup.procs", "11\n"}});
  add_process(10, "slurmstepd", 0, 1, 0);
  add_process(11, "sleep", 0, 10, 0);
  add_process(12, "prolog", 0, 10, 1000);
  const NodeUsage usage = only(start());
  EXPECT_EQ(usage.tally.memory_peak(), 4);
  EXPECT_EQ(usage.tally.value("processes"), 0);
}

TEST_F(Node, WithoutCpuAccountingOnV1AnAdoptedSessionKeepsItsMemory) {
  const std::string job = "sys/fs/cgroup/memory/slurm/uid_1000/job_42/";
  const std::string stat = "cache 0\nrss 900\ntotal_cache 0\ntotal_rss 900\n";
  tree.write({{job + "memory.stat", stat},
              {job + "step_extern/memory.stat", stat},
              {job + "step_extern/cgroup.procs", "10\n12\n"},
              // slurmstepd has waited for a site's script.
              {"proc/10/stat",
               "10 (slurmstepd) S 1 0 0 0 0 0 0 0 0 0 100 0 5 0 0 0 1 0 500 0 10 0 0 0 0 0 0 0 0 0\n"},
              {"proc/10/status", "Name:\tx\nUid:\t0\t0\t0\t0\n"}});
  add_process(12, "orted", 1000, 1, 0);
  EXPECT_EQ(only(start()).tally.memory_peak(), 900);
}

}  // namespace
}  // namespace crossjack::test
