#pragma once

#include "schedulers/htcondor/node/startd.h"
#include "schedulers/job_locator.h"

namespace crossjack {

// v1:      CONTROLLER/BASE_CGROUP/SLOT
// v2:      ANY/.../BASE_CGROUP/SLOT
// Docker:  [CONTROLLER/]{docker/ID,system.slice/docker-ID.scope}
//
// A job can rewrite the ads in its sandbox, so the startd is asked which job is in each cgroup.
class HtcondorLocator : public JobLocator {
 public:
  explicit HtcondorLocator(std::string base_cgroup) : base_cgroup_(std::move(base_cgroup)) {}

  [[nodiscard]] std::optional<JobRoot> root_at(const CgroupMounts& mounts, Hierarchy hierarchy,
                                               const std::string& parent,
                                               const std::string& name) const override;
  [[nodiscard]] std::vector<JobCgroup> jobs_in(const JobRoot& root, const ListCgroups& list) const override;
  [[nodiscard]] bool uses_cpuacct(const CgroupMounts& mounts, const JobRoot& /*root*/) const override {
    return static_cast<bool>(mounts[Hierarchy::cpuacct]);
  }
  std::string identify(std::span<SlotQuery> queries) override;
  [[nodiscard]] std::optional<Supervisor> supervisor_at(const Dir& proc, pid_t pid) const override;

 private:
  void answer(SlotQuery& query, const std::vector<SlotJob>& slots);

  std::string base_cgroup_;
  Startd startd_;
};

}  // namespace crossjack
