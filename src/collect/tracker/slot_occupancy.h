#pragma once

#include "base/os/kernel_events.h"
#include "collect/slot/slot_ad.h"
#include "collect/slot/starter.h"
#include "collect/tracker/cgroup_finder.h"
#include "model/metric.h"

namespace crossjack {

// One job's use of an HTCondor slot's cgroup. If a process cannot be killed, the cgroup and its counters pass
// to the slot's next job. So an occupancy also ends when the job's starter exits.
struct SlotOccupancy {
  JobKind kind = JobKind::slot;
  std::string name;  // As in JobPlace::job.
  std::uint64_t serial = 0;
  std::optional<Reading> inherited;  // The counters that the job before left in the cgroup.

  std::optional<SlotJob> job;  // Until the startd has named it, nothing of it is published.
  std::optional<Starter> starter;
  Fd starter_watch;
  bool starter_has_gone = false;
  Reading counters;  // As last read, with what was inherited.

  // Makes a reading of the cgroup one of this job.
  void adjust(Reading& reading) {
    for (const Metric metric : all_metrics) {
      if (metric->kind != Kind::counter || metric->scope != Scope::job || !reading[metric]) continue;
      counters[metric] = reading[metric];
      if (inherited) reading[metric] = std::max(0.0, *reading[metric] - (*inherited)[metric].value_or(0));
    }
    if (inherited) reading["memory_high_water_bytes"] = std::nullopt;
    // HTCondor confines no job to its CPUs, and may leave memory unlimited.
    reading["cpus"] = job ? job->cpus : std::nullopt;
    if (job) lower_to(reading["memory_limit_bytes"], job->memory_bytes);
  }
};

}  // namespace crossjack
