#include <algorithm>
#include <thread>

#include "collect/tracker/tracker.h"

// How the tracker learns which jobs are in slots' cgroups.

namespace crossjack {
namespace {

bool needs_query(const TrackedJob& job, const SlotOccupancy& occupancy, Timestamp now) {
  const bool is_new = now - job.usage().started_at < 1;
  const bool has_processes = job.usage().tally.value("processes") > 0.0;
  // An empty cgroup can outlast its job. If no supervisor was seen, only the scheduler can tell of the end.
  if (job.is_named()) return !occupancy.job || (!occupancy.supervisor && !has_processes && !is_new);
  // A left-over cgroup has a new job only once a supervisor is seen.
  return occupancy.inherited ? occupancy.supervisor.has_value() : has_processes || is_new;
}

}  // namespace

void Tracker::forget_left_overs(const std::vector<JobPlace>& places) {
  std::erase_if(left_over_, [&](const auto& entry) {
    const auto place = std::ranges::find(places, entry.first, &JobPlace::path);
    const auto status =
        place == places.end() ? std::nullopt : finder_.mounts()[place->anchor].status(place->path);
    return !status || status->st_ino != entry.second.inode;
  });
}

std::vector<SlotQuery> Tracker::unidentified() const {
  std::vector<SlotQuery> all;
  for (const auto& [path, job] : jobs_)
    if (const auto& occupancy = job.occupancy(); occupancy && needs_query(job, *occupancy, now()))
      all.push_back({job.place().locator, path, occupancy->serial, job.place().kind, job.place().name});
  return all;
}

// An answer is dropped if the slot has gone on to its next job since the question was asked.
void Tracker::name_slots(std::vector<SlotQuery> answers) {
  for (SlotQuery& answer : answers) {
    const auto found = jobs_.find(answer.path);
    if (found == jobs_.end()) continue;
    TrackedJob& job = found->second;
    if (const auto& occupancy = job.occupancy(); !occupancy || occupancy->serial != answer.serial) continue;
    if (answer.job) {
      job.name(std::move(*answer.job), job.place().locator->supervisor_at(proc_, answer.supervisor));
    } else if (job.is_named()) {
      if (roster_.warning().empty()) job.end_occupancy();
    } else if (answer.is_stranger) {
      left_over_[answer.path] = {job.cgroup().inode()};
      jobs_.erase(found);
    }
  }
  roster_.ask(unidentified(), now());
}

void Tracker::await_names(Seconds timeout) {
  const Timestamp deadline = now() + timeout;
  for (sample_due(); roster_.is_awaiting() && now() < deadline; sample_due())
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
}

}  // namespace crossjack
