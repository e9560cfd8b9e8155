#pragma once

#include <map>

#include "base/os/kernel_events.h"
#include "schedulers/job_locator.h"

namespace crossjack {

// A job's cgroup, with what is known from the root that it was found in.
struct JobPlace : JobCgroup {
  const JobLocator* locator = nullptr;
  // The hierarchy whose directory gives the job its identity: the one that counts CPU time, if any does.
  Hierarchy anchor = Hierarchy::unified;
  std::string node;
  CgroupKind kind = CgroupKind::job;
  // It lacks the directory for CPU time that other jobs have. On v1 every job does for a moment, while the
  // scheduler makes or removes its directories one by one.
  bool is_partial = false;
};

// Finds the cgroups that the locators recognise, and watches the directories where new ones will appear.
class CgroupFinder {
 public:
  CgroupFinder(const Dir& root, const KernelEvents& events, const JobLocators& locators)
      : root_(root), events_(events), locators_(locators) {}

  // Looks through the hierarchies for the schedulers' own directories.
  void find_roots();
  std::vector<JobPlace> find_jobs();

  enum class News { none, job_made, job_removed, root_made };
  [[nodiscard]] News interpret(const KernelEvents::Event& event) const;

  [[nodiscard]] const CgroupMounts& mounts() const { return mounts_; }
  [[nodiscard]] std::vector<std::string> node_names() const;

 private:
  struct Watched {
    Dir directory;
    std::uint64_t inode = 0;
    KernelEvents::Watch watch;
    bool visited = false;
  };
  using WatchedByPath = std::map<std::pair<Hierarchy, std::string>, Watched>;

  const Dir& visit(WatchedByPath& watched, Hierarchy hierarchy, const std::string& path) const;
  static void forget_unvisited(WatchedByPath& watched);
  void find_v2_roots(const Dir& directory, const std::string& path, int depth, uid_t owner);
  // Returns whether the cgroup is a scheduler's own, and so cannot hold other roots.
  bool add_if_root(Hierarchy hierarchy, const std::string& parent, const std::string& name);

  const Dir& root_;
  const KernelEvents& events_;
  const JobLocators& locators_;
  CgroupMounts mounts_;
  std::vector<std::pair<const JobLocator*, JobRoot>> roots_;
  WatchedByPath above_roots_;
  WatchedByPath above_jobs_;
};

}  // namespace crossjack
