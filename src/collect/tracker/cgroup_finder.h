#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/os/cgroup_mounts.h"
#include "base/os/kernel_events.h"

namespace crossjack {

enum class JobKind { slurm, slot, container };

// Where a job's cgroup is, and what its path tells.
struct JobPlace {
  // The hierarchy whose directory gives the job its identity: the one that counts CPU time, if any does.
  Hierarchy anchor = Hierarchy::unified;
  std::string path;  // Below the top of the hierarchy.
  std::string node;  // Empty unless the path names it.
  std::string job;   // A raw id or a SLUID; in HTCondor, the directory's name or the container's id.
  std::optional<std::uint32_t> uid;
  // Found without CPU accounting where other jobs have it, as every job is while Slurm makes or
  // removes its directories one by one.
  bool partial = false;
  JobKind kind = JobKind::slurm;
};

// Finds job cgroups in every layout, and watches the directories where new ones will appear:
//
//     Slurm, v1:     CONTROLLER/slurm[_NODE]/uid_UID/job_ID
//     Slurm, v2:     ANY/.../[NODE_]slurmstepd.scope/{job_ID,SLUID}
//     HTCondor, v1:  CONTROLLER/htcondor/SLOT
//     HTCondor, v2:  ANY/.../htcondor/SLOT
//     Docker:        [CONTROLLER/]{docker/ID,system.slice/docker-ID.scope}
class CgroupFinder {
 public:
  // `slot_base` is HTCondor's BASE_CGROUP.
  CgroupFinder(const Dir& root, const KernelEvents& events, std::string slot_base, bool with_containers)
      : root_(root), events_(events), slot_base_(std::move(slot_base)), with_containers_(with_containers) {}

  // Looks through the hierarchies for the schedulers' own directories.
  void find_roots();
  std::vector<JobPlace> find_jobs();

  enum class News { none, job_made, job_removed, root_made };
  [[nodiscard]] News interpret(const KernelEvents::Event& event) const;

  [[nodiscard]] const CgroupMounts& mounts() const { return mounts_; }
  [[nodiscard]] std::vector<std::string> node_names() const;

 private:
  struct Root {
    Hierarchy hierarchy;
    std::string path;
    std::string node;
    JobKind kind = JobKind::slurm;
  };
  struct Watched {
    Dir directory;
    std::uint64_t inode = 0;
    KernelEvents::Watch watch;
    bool visited = false;
  };
  using WatchedByPath = std::map<std::pair<Hierarchy, std::string>, Watched>;

  const Dir& visit(WatchedByPath& watched, Hierarchy hierarchy, const std::string& path) const;
  static void forget_unvisited(WatchedByPath& watched);
  void find_scopes(const Dir& directory, const std::string& path, int depth, uid_t owner);
  void find_v1_jobs(const Root& root, std::map<std::string, JobPlace>& jobs);
  void find_v2_jobs(const Root& root, std::map<std::string, JobPlace>& jobs);
  void find_slots(const Root& root, std::map<std::string, JobPlace>& jobs);
  void add_if_slot_root(Hierarchy hierarchy, const std::string& above, const std::string& name);

  const Dir& root_;
  const KernelEvents& events_;
  std::string slot_base_;
  bool with_containers_;
  CgroupMounts mounts_;
  std::vector<Root> roots_;
  WatchedByPath above_roots_;
  WatchedByPath above_jobs_;
};

}  // namespace crossjack
