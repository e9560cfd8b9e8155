#pragma once

#include "schedulers/job_locator.h"

namespace crossjack {

// v1:  CONTROLLER/slurm[_NODE]/uid_UID/job_ID
// v2:  ANY/.../[NODE_]slurmstepd.scope/{job_ID,SLUID}
class SlurmLocator : public JobLocator {
 public:
  [[nodiscard]] std::optional<JobRoot> root_at(const CgroupMounts& mounts, Hierarchy hierarchy,
                                               const std::string& parent,
                                               const std::string& name) const override;
  [[nodiscard]] std::vector<JobCgroup> jobs_in(const JobRoot& root, const ListCgroups& list) const override;
  [[nodiscard]] const char* warning_without(Hierarchy controller) const override;
  [[nodiscard]] const StepLayout* step_layout() const override;
};

// 42 for "slurmstepd: [42.batch]". Nothing if the title has a SLUID instead.
std::optional<std::string> parse_stepd_job_id(std::string_view title);

}  // namespace crossjack
