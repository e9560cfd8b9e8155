#include <algorithm>
#include <thread>

#include "collect/tracker/tracker.h"

// How the tracker learns which jobs are in HTCondor's cgroups.

namespace crossjack {
namespace {

bool is_in_question(const TrackedJob& job, const SlotOccupancy& occupancy, Timestamp now) {
  const bool is_new = now - job.usage().started_at < 1;
  const bool has_processes = job.usage().tally.value("processes") > 0.0;
  // HTCondor can leave an empty cgroup behind. If no starter was seen, only the startd can tell of the end.
  if (job.is_named()) return !occupancy.job || (!occupancy.starter && !has_processes && !is_new);
  // A cgroup that was left over has a job again only when that has a starter.
  return occupancy.inherited ? occupancy.starter.has_value() : has_processes || is_new;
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

std::vector<SlotRoster::UnidentifiedCgroup> Tracker::unidentified() const {
  std::vector<SlotRoster::UnidentifiedCgroup> all;
  for (const auto& [path, job] : jobs_)
    if (const auto& occupancy = job.occupancy(); occupancy && is_in_question(job, *occupancy, now()))
      all.push_back({path, occupancy->serial, occupancy->kind, occupancy->name});
  return all;
}

// An answer holds only for a job that is still there, since the slot may have had the next one by then.
void Tracker::name_slots(std::vector<SlotRoster::UnidentifiedCgroup> answers) {
  for (SlotRoster::UnidentifiedCgroup& answer : answers) {
    const auto found = jobs_.find(answer.path);
    if (found == jobs_.end()) continue;
    TrackedJob& job = found->second;
    if (const auto& occupancy = job.occupancy(); !occupancy || occupancy->serial != answer.serial) continue;
    if (answer.job) {
      job.name(std::move(*answer.job), starter_at(proc_, answer.starter));
    } else if (job.is_named()) {
      if (roster_.problem().empty()) job.end_occupancy();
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
