#include <algorithm>

#include "collect/tracker/tracker.h"

// How the tracker takes up cgroups that are new to it, and what an earlier agent measured.

namespace crossjack {

void Tracker::adopt_new_jobs(bool seen_made) {
  if (std::exchange(new_roots_, false)) finder_.find_roots();
  new_jobs_ = false;
  const std::vector<JobPlace> places = finder_.find_jobs();
  forget_left_overs(places);
  for (const JobPlace& place : places) {
    if (const auto known = jobs_.find(place.path); known != jobs_.end()) {
      if (known->second.cgroup().anchor() != Hierarchy::memory || place.anchor != Hierarchy::cpuacct)
        continue;
      give_up_memory_anchor(place.path);
    }
    if (!place.is_partial || !seen_made) adopt(place, seen_made);
  }
}

// A job's directory for CPU time has come after that for memory, and names the job from now on. If the server
// has heard of the first usage, it must hear of its end too.
void Tracker::give_up_memory_anchor(const std::string& path) {
  auto entry = jobs_.extract(path);
  if (!entry.mapped().is_published()) return;
  NodeUsage& usage = finished_.emplace_back(entry.mapped().usage());
  usage.ended_at = usage.sampled_at;
  usage.complete = true;
  usage.steps.clear();
}

void Tracker::adopt(const JobPlace& place, bool seen_made) {
  const auto left = left_over_.find(place.path);
  if (left != left_over_.end() && !left->second.counters) return;
  std::optional<SlotOccupancy> occupancy;
  if (place.kind != CgroupKind::job) {
    occupancy = {++slots_seen_, left == left_over_.end() ? std::nullopt : left->second.counters};
    roster_.hurry();
  }
  UsageKey key{options_.cluster, place.node.empty() ? options_.node : place.node, place.name, boot_id_, 0};
  TrackedJob& job = jobs_
                        .try_emplace(place.path, surroundings_, place, std::move(key), now(), seen_made,
                                     std::move(occupancy))
                        .first->second;
  if (!job.cgroup().exists()) {
    jobs_.erase(place.path);
    return;
  }
  if (const auto before = ended_.find({job.usage().key.node, place.name}); before != ended_.end())
    job.carry_over(before->second.totals);
  const auto earlier = std::ranges::find_if(earlier_, [&](const NodeUsage& usage) {
    return usage.key.inode == job.cgroup().inode() && (job.occupancy() || usage.key.job == place.name) &&
           usage.key.boot_id == boot_id_;
  });
  if (earlier == earlier_.end()) return;
  // The cluster's and the node's name are settings, which may have been put right since. The server knows
  // the usage again by the rest of its key.
  if (!job.occupancy()) earlier->key = job.usage().key;
  job.resume(std::move(*earlier));
  earlier_.erase(earlier);
}

// Their cgroups went while no agent was there, so what they had used by then is all there is.
void Tracker::close_unclaimed() {
  for (NodeUsage& usage : std::exchange(earlier_, {})) {
    usage.ended_at = usage.key.boot_id == boot_id_ ? now() : usage.sampled_at;
    for (StepUsage& step : usage.steps) step.processes.clear();
    finished_.push_back(std::move(usage));
  }
}

}  // namespace crossjack
