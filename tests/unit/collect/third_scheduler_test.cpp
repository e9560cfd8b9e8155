#include "tracked_node.h"

// A scheduler with a cgroup for each job needs one class, and one line that adds it to the locators.

namespace crossjack::test {
namespace {

class ToyLocator : public JobLocator {
 public:
  [[nodiscard]] std::optional<JobRoot> root_at(const CgroupMounts& /*mounts*/, Hierarchy hierarchy,
                                               const std::string& parent,
                                               const std::string& name) const override {
    return name == "toy_jobs" ? std::optional(JobRoot{hierarchy, parent + name}) : std::nullopt;
  }

  [[nodiscard]] std::vector<JobCgroup> jobs_in(const JobRoot& root, const ListCgroups& list) const override {
    std::vector<JobCgroup> jobs;
    for (const Dir::Entry& entry : list(root.path))
      jobs.push_back({.path = root.path + "/" + entry.name, .name = entry.name, .raw_id = entry.name});
    return jobs;
  }
};

class ThirdScheduler : public Node {
 protected:
  ThirdScheduler() { locators.push_back(std::make_shared<ToyLocator>()); }
};

TEST_F(ThirdScheduler, ItsJobIsMeasuredFromStartToEnd) {
  const std::string job = "sys/fs/cgroup/system.slice/toy_jobs/1234.server/";
  tree.write({{scope + "system/cgroup.procs", ""}});
  Tracker& watching = start();
  add_process(11, "fit", 1000, 1, 4096);
  tree.write({{job + "cpu.stat", cpu_stat(1)}, {job + "cgroup.procs", "11\n"}, {job + "cgroup.events", ""}});
  watching.sample_due();
  EXPECT_EQ(only(watching).raw_id, "1234.server");

  since_boot += 2;
  tree.write({{job + "cpu.stat", cpu_stat(3)},
              {job + "cgroup.procs", ""},
              {job + "cgroup.events", "populated 0\n"}});
  watching.sample_due();
  tree.write({{job + "cpu.stat", ""}});
  tree.remove(job);
  watching.sample_due();

  const NodeUsage usage = watching.take_finished().at(0);
  EXPECT_EQ(usage.uid, 1000);
  EXPECT_EQ(usage.tally.value("cpu_seconds"), 3);
  EXPECT_EQ(usage.tally.value("write_bytes"), 4096);
  EXPECT_TRUE(usage.complete);
}

TEST_F(ThirdScheduler, OnV1ItsControllersMakeOneJob) {
  tree.write(
      {{"sys/fs/cgroup/cpuacct/toy_jobs/1234.server/cpuacct.usage", "2000000000\n"},
       {"sys/fs/cgroup/memory/toy_jobs/1234.server/memory.stat", "total_rss 4096\n"},
       {"proc/mounts",
        "cgroup /sys/fs/cgroup/cpuacct cgroup cpuacct 0 0\ncgroup /sys/fs/cgroup/memory cgroup memory 0 0\n"}});
  const NodeUsage usage = only(start());
  EXPECT_EQ(usage.tally.value("cpu_seconds"), 2);
  EXPECT_EQ(usage.tally.value("memory_used_bytes"), 4096);
}

}  // namespace
}  // namespace crossjack::test
