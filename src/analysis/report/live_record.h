#pragma once

#include "analysis/report/energy.h"
#include "model/job.h"

// What a live record, such as an HTCondor job's ad, adds to a run's report.

namespace crossjack {

// A job's owner can edit its ad, but not what the startd told the agent or what the agent saw. So the run
// gets the CPUs of its slot, and lasts at least as long as its cgroup did.
void take_agents_slot(MeasuredRun& run);

// Where no agent has measured it.
void take_recorded_gpu_use(Report& run, const Run& record);

// The job's own figures replace the scheduler's and the model's, but not an agent's. The charge has been
// worked out by then, and stays.
void take_self_report(Report& run, const Run& record, Seconds running, const Tariff& tariff);

// Whether the job's own figures cover all of the run, or nearly.
bool self_report_covers_run(const Run& record);
// Whether they cover enough of the run to show its rates. The wrapper's first figures cover only a moment.
bool self_report_shows_rates(const Run& record);

}  // namespace crossjack
