#include "schedulers/slurm/node/locator.h"

#include "base/os/log.h"
#include "base/text.h"
#include "model/job_id.h"

namespace crossjack {
namespace {

// The node in "slurm_NODE", empty for "slurm", and nothing for any other name.
std::optional<std::string_view> node_of_v1_root(std::string_view name) {
  return name == "slurm" ? "" : after_prefix(name, "slurm_");
}

std::optional<std::string_view> node_of_scope(std::string_view name) {
  constexpr std::string_view ending = "_slurmstepd.scope";
  if (name == ending.substr(1)) return "";
  if (!name.ends_with(ending)) return std::nullopt;
  return name.substr(0, name.size() - ending.size());
}

void warn_of_cgroup(const std::string& path, const std::string& name) {
  // These two hold Slurm's own daemons.
  if (name != "system" && name != "slurmd")
    log_sparingly("the cgroup {}/{} is not named like a job, and is not measured", path, name);
}

}  // namespace

std::optional<JobRoot> SlurmLocator::root_at(const CgroupMounts& /*mounts*/, Hierarchy hierarchy,
                                             const std::string& parent, const std::string& name) const {
  const auto node = hierarchy == Hierarchy::unified ? node_of_scope(name) : node_of_v1_root(name);
  return node ? std::optional(JobRoot{hierarchy, parent + name, std::string(*node)}) : std::nullopt;
}

std::vector<JobCgroup> SlurmLocator::jobs_in(const JobRoot& root, const ListCgroups& list) const {
  std::vector<JobCgroup> jobs;
  const auto add_jobs_below = [&](const std::string& path, std::optional<std::uint32_t> uid) {
    for (const Dir::Entry& entry : list(path)) {
      const std::string id(after_prefix(entry.name, "job_").value_or(""));
      if (all_digits(id)) {
        jobs.push_back({path + "/" + entry.name, id, id, uid});
      } else if (is_sluid(entry.name)) {
        jobs.push_back({path + "/" + entry.name, entry.name, "", uid});
      } else {
        warn_of_cgroup(path, entry.name);
      }
    }
  };
  if (root.hierarchy == Hierarchy::unified) {
    add_jobs_below(root.path, std::nullopt);
    return jobs;
  }
  for (const Dir::Entry& user : list(root.path)) {
    if (const auto uid = to_number<std::uint32_t>(after_prefix(user.name, "uid_").value_or(""))) {
      add_jobs_below(root.path + "/" + user.name, uid);
    } else {
      warn_of_cgroup(root.path, user.name);
    }
  }
  return jobs;
}

const char* SlurmLocator::warning_without(Hierarchy controller) const {
  if (controller == Hierarchy::cpuacct)
    return "a job's cgroup has no CPU accounting; set JobAcctGatherType=jobacct_gather/cgroup in slurm.conf";
  return "a job's cgroup has no memory accounting; enable the kernel's memory controller, and set JobAcctGatherType=jobacct_gather/cgroup in slurm.conf";
}

const StepLayout* SlurmLocator::step_layout() const {
  static constexpr StepLayout layout{.step_prefix = "step_",
                                     .holding_step = "extern",
                                     .daemon_group = "slurm",
                                     .tasks_group = "user",
                                     .task_prefix = "task_",
                                     .waiting_group = "task_special",
                                     .daemon = "slurmstepd",
                                     .placeholder = "sleep",  // Slurm 26.05 starts none.
                                     .job_id_in_title = parse_stepd_job_id};
  return &layout;
}

std::optional<std::string> parse_stepd_job_id(std::string_view title) {
  auto rest = after_prefix(title, "slurmstepd: [").value_or("");
  const auto id = take_until(rest, '.');
  return all_digits(id) ? std::optional(std::string(id)) : std::nullopt;
}

}  // namespace crossjack
