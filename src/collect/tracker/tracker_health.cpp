#include <algorithm>

#include "collect/tracker/tracker.h"

// What the tracker says of its own work.

namespace crossjack {

bool Tracker::any_lacks(Metric metric, Hierarchy hierarchy) const {
  return std::ranges::any_of(jobs_, [&](const auto& entry) {
    return !entry.second.occupancy() && entry.second.lacks(metric, hierarchy);
  });
}

std::vector<Tracker::Probe> Tracker::probes() const {
  const bool io_is_hidden = std::ranges::any_of(jobs_, [](const auto& entry) {
    return entry.second.usage().tally.value("processes") > 0.0 &&
           !entry.second.usage().tally.stats["read_bytes"];
  });
  std::vector<Probe> all{
      {"cgroup",
       !any_lacks("cpu_seconds", Hierarchy::cpuacct) && !any_lacks("memory_used_bytes", Hierarchy::memory),
       cgroup_seconds_},
      {"process", !io_is_hidden && scan_stuck_at_ < now() - longest_pause(options_.interval),
       process_seconds_},
      {"node", node_reading_["node_load"].has_value(), node_seconds_},
      {"energy", devices_.energy().meters().problems().empty(), devices_.energy_seconds()}};
  if (devices_.has_gpu_source())
    all.push_back({"gpu", devices_.gpu_problems().empty(), devices_.gpu_seconds()});
  return all;
}

std::vector<std::string> Tracker::warnings() const {
  std::vector<std::string> found = devices_.gpu_problems();
  std::ranges::move(devices_.energy().meters().problems(), std::back_inserter(found));
  if (!roster_.problem().empty() && !unidentified().empty())
    found.push_back(fmt::format("HTCondor's jobs are not reported, since their names are unknown: {}",
                                roster_.problem()));
  if (any_lacks("cpu_seconds", Hierarchy::cpuacct))
    found.emplace_back(
        "a job's cgroup has no CPU accounting; set JobAcctGatherType=jobacct_gather/cgroup in slurm.conf");
  if (any_lacks("memory_used_bytes", Hierarchy::memory))
    found.emplace_back(
        "a job's cgroup has no memory accounting; enable the kernel's memory controller, and set JobAcctGatherType=jobacct_gather/cgroup in slurm.conf");
  return found;
}

}  // namespace crossjack
