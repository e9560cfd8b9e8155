#pragma once

#include "collect/tracker/tracker.h"
#include "schedulers/slurm/node/locator.h"
#include "support.h"

namespace crossjack::test {

inline const std::string scope = "sys/fs/cgroup/system.slice/slurmstepd.scope/";

inline std::string cpu_stat(double seconds) { return fmt::format("usage_usec {:.0f}\n", seconds * 1e6); }

// A node made of plain files, with a clock that the test moves.
class Node : public testing::Test {
 protected:
  Tracker& start(std::vector<NodeUsage> earlier = {}) {
    Tracker& started = tracker.emplace(Tracker::Options{.root = tree.path(),
                                                        .cluster = "lab",
                                                        .node = "host",
                                                        .clock_origin = t0,
                                                        .since_boot = [this] { return since_boot; },
                                                        .read_timeout = 0.2,
                                                        .locators = locators},
                                       std::move(earlier));
    started.sample_all();
    return started;
  }

  void add_process(int pid, const std::string& name, int uid, int parent, int written,
                   char state = 'S') const {
    const std::string at = fmt::format("proc/{}/", pid);
    tree.write({{at + "stat",
                 fmt::format("{} ({}) {} {} 0 0 0 0 0 0 0 0 0 100 0 0 0 0 0 1 0 500 0 10 0 0 0 0 0 0 0 0 0\n",
                             pid, name, state, parent)},
                {at + "status", fmt::format("Name:\tx\nUid:\t{0}\t{0}\t{0}\t{0}\n", uid)},
                {at + "io", fmt::format("rchar: 0\nwchar: {}\nread_bytes: 0\nwrite_bytes: 0\n", written)}});
  }

  static NodeUsage only(const Tracker& from) {
    EXPECT_EQ(from.running().size(), 1);
    return from.running().empty() ? NodeUsage{} : *from.running().front();
  }

  // The regular sample, half a minute on.
  NodeUsage next_sample(Tracker& from) {
    since_boot += 30;
    from.sample_all();
    return only(from);
  }

  FakeTree tree{{"proc/sys/kernel/random/boot_id", "b1\n"}};
  JobLocators locators{std::make_shared<SlurmLocator>()};
  Seconds since_boot = 1000;
  std::optional<Tracker> tracker;
};

}  // namespace crossjack::test
