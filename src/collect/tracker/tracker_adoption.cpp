#include <algorithm>

#include "collect/tracker/tracker.h"

// How the tracker adopts new cgroups, and resumes what an earlier agent measured.

namespace crossjack {

void Tracker::adopt_new_jobs(bool seen_made) {
  if (std::exchange(new_roots_, false)) finder_.find_roots();
  new_jobs_ = false;
  const std::vector<JobPlace> places = finder_.find_jobs();
  forget_left_overs(places);
  for (const JobPlace& place : places) {
    give_up_memory_anchor(place);
    // A cgroup that has just been made will soon have its other directories.
    const bool is_being_made = place.is_partial && seen_made;
    if (!is_being_made && !jobs_.contains(place.path)) adopt(place, seen_made);
  }
}

// If a job's directory for CPU time has come after that for memory, the job is adopted anew under it. A first
// usage that has been published is ended, so that the server does not take it for running.
void Tracker::give_up_memory_anchor(const JobPlace& place) {
  const auto known = jobs_.find(place.path);
  if (known == jobs_.end() || known->second.cgroup().anchor() != Hierarchy::memory ||
      place.anchor != Hierarchy::cpuacct)
    return;
  const auto entry = jobs_.extract(known);
  if (!entry.mapped().is_published()) return;
  NodeUsage& usage = finished_.emplace_back(entry.mapped().usage());
  usage.ended_at = usage.sampled_at;
  usage.complete = true;
  usage.steps.clear();
}

void Tracker::adopt(const JobPlace& place, bool seen_made) {
  const auto left = left_over_.find(place.path);
  const auto inherited = left == left_over_.end() ? std::nullopt : left->second.counters;
  if (left != left_over_.end() && !inherited) return;  // A container that no scheduler started.
  std::optional<SlotOccupancy> occupancy;
  if (place.kind != CgroupKind::job) {
    occupancy = {++slots_seen_, inherited};
    roster_.hurry();
  }
  UsageKey key{options_.cluster, place.node.empty() ? options_.node : place.node, place.name, boot_id_, 0};
  const auto [entry, is_new] = jobs_.try_emplace(place.path, surroundings_, place, std::move(key), now(),
                                                 seen_made, std::move(occupancy));
  TrackedJob& job = entry->second;
  if (!job.cgroup().exists()) {
    jobs_.erase(entry);
    return;
  }
  if (const auto before = ended_.find({job.usage().key.node, place.name}); before != ended_.end())
    job.carry_over(before->second.totals);
  resume_if_measured_before(job);
}

void Tracker::resume_if_measured_before(TrackedJob& job) {
  const auto earlier = std::ranges::find_if(earlier_, [&](const NodeUsage& usage) {
    return usage.key.inode == job.cgroup().inode() &&
           (job.occupancy() || usage.key.job == job.place().name) && usage.key.boot_id == boot_id_;
  });
  if (earlier == earlier_.end()) return;
  // The cluster's and the node's name are settings, which may have been put right since. The server knows
  // the usage again by the rest of its key.
  if (!job.occupancy()) earlier->key = job.usage().key;
  job.resume(std::move(*earlier));
  earlier_.erase(earlier);
}

// Ends the earlier agent's usages that no cgroup has resumed. Those cgroups went while no agent was running.
void Tracker::close_unclaimed() {
  for (NodeUsage& usage : std::exchange(earlier_, {})) {
    usage.ended_at = usage.key.boot_id == boot_id_ ? now() : usage.sampled_at;
    for (StepUsage& step : usage.steps) step.processes.clear();
    finished_.push_back(std::move(usage));
  }
}

}  // namespace crossjack
