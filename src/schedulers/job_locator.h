#pragma once

#include <functional>
#include <memory>
#include <span>

#include "base/os/cgroup_mounts.h"
#include "base/units.h"
#include "schedulers/step_layout.h"

// All that the agent knows of a scheduler. Paths are below the top of their cgroup hierarchy.

namespace crossjack {

enum class CgroupKind {
  job,        // Named after its job.
  slot,       // Named after a slot, which runs one job after another. The scheduler is asked for the job.
  container,  // Like a slot, but anyone may have started it, and its supervisor is not its processes' parent.
};

// A cgroup below which a scheduler puts its jobs.
struct JobRoot {
  Hierarchy hierarchy;
  std::string path;
  std::string node;  // Empty unless the path names it.
  CgroupKind kind = CgroupKind::job;
};

struct JobCgroup {
  std::string path;
  std::string name;                  // Of the job, the slot or the container.
  std::string raw_id;                // The job's id in the scheduler's records. Empty unless the path has it.
  std::optional<std::uint32_t> uid;  // Without it, the owner is taken from the job's processes.
};

// The scheduler's process that runs the job in a slot. The job has ended when that has.
struct Supervisor {
  pid_t pid = 0;
  Seconds started_after_boot = 0;  // Tells it from a later process with its pid.

  bool operator==(const Supervisor&) const = default;
};

// The job in a slot, and what it was given.
struct JobIdentity {
  std::string cluster;
  std::string id;
  Figure cpus;
  Figure memory_bytes;
  Figure gpus;
  std::string assigned_gpus;  // Their names, with commas between.
};

class JobLocator;

// Asks which job is in a slot or a container. The last three members are the answer.
struct SlotQuery {
  const JobLocator* locator = nullptr;
  std::string path;
  std::uint64_t serial = 0;  // Tells the job from later ones at that path.
  CgroupKind kind = CgroupKind::slot;
  std::string name;
  std::optional<JobIdentity> job;
  pid_t supervisor = 0;      // Of a container.
  bool is_stranger = false;  // A container that the scheduler did not start.
};

// A scheduler with one cgroup for each job needs only the first two functions.
class JobLocator {
 public:
  // Gives the cgroups directly below a path, and watches it for new ones.
  using ListCgroups = std::function<std::vector<Dir::Entry>(const std::string& path)>;

  virtual ~JobLocator() = default;

  // Is called for each cgroup at the top of v1's hierarchies, and at any depth on v2, but never in a subtree
  // that a user owns. `parent` is empty or ends with a slash.
  [[nodiscard]] virtual std::optional<JobRoot> root_at(const CgroupMounts& mounts, Hierarchy hierarchy,
                                                       const std::string& parent,
                                                       const std::string& name) const = 0;
  [[nodiscard]] virtual std::vector<JobCgroup> jobs_in(const JobRoot& root,
                                                       const ListCgroups& list) const = 0;

  // On v1: whether the jobs of this root in the memory hierarchy also get a directory for CPU time.
  [[nodiscard]] virtual bool uses_cpuacct(const CgroupMounts& mounts, const JobRoot& root) const {
    return mounts[Hierarchy::cpuacct].status(root.path).has_value();
  }
  // What to tell the site when a job lacks the counters of cpuacct or of memory. Null for no warning.
  [[nodiscard]] virtual const char* warning_without(Hierarchy /*controller*/) const { return nullptr; }
  // Null if jobs have no steps. The layout must last as long as the program.
  [[nodiscard]] virtual const StepLayout* step_layout() const { return nullptr; }

  // Answers the queries. It is called on another thread, and may be slow. Returns a warning if it failed.
  virtual std::string identify(std::span<SlotQuery> /*queries*/) { return ""; }
  // If that process is a supervisor of this scheduler's.
  [[nodiscard]] virtual std::optional<Supervisor> supervisor_at(const Dir& /*proc*/, pid_t /*pid*/) const {
    return std::nullopt;
  }
};

using JobLocators = std::vector<std::shared_ptr<JobLocator>>;

}  // namespace crossjack
