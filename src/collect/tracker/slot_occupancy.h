#pragma once

#include "model/metric.h"
#include "schedulers/job_locator.h"

namespace crossjack {

// One job's use of a slot's cgroup. If a process cannot be killed, the cgroup and its counters pass
// to the slot's next job. So an occupancy also ends when the job's supervisor exits.
struct SlotOccupancy {
  std::uint64_t serial = 0;
  std::optional<Reading> inherited;  // The counters that the previous job left in the cgroup.

  std::optional<JobIdentity> job;  // Until the scheduler has named it, nothing of it is published.
  std::optional<Supervisor> supervisor;
  Fd supervisor_watch;
  bool supervisor_has_gone = false;
  Reading counters;  // As last read, with what was inherited.

  // Turns a reading of the cgroup into one of this job alone.
  void adjust(Reading& reading) {
    for (const Metric metric : all_metrics) {
      if (metric->kind != Kind::counter || metric->scope != Scope::job || !reading[metric]) continue;
      counters[metric] = reading[metric];
      if (inherited) reading[metric] = std::max(0.0, *reading[metric] - (*inherited)[metric].value_or(0));
    }
    if (inherited) reading["memory_high_water_bytes"] = std::nullopt;
    // A slot's cgroup confines no job to its CPUs, and may leave memory unlimited.
    reading["cpus"] = job ? job->cpus : std::nullopt;
    if (job) lower_to(reading["memory_limit_bytes"], job->memory_bytes);
  }
};

}  // namespace crossjack
