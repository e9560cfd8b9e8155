#pragma once

#include "model/job_facts.h"
#include "model/report.h"

// From records and reports to what alerts judge. A figure that rests on a part of the job stays unmeasured.

namespace crossjack::alerts {

Origin origin_of(const Run& run);

// With nothing of what it used. The running time, cores and GPUs of a job that has started can be unmeasured.
JobFacts allocation_of(const Run& run);
// With the summary's figures, or without one with the scheduler's.
JobFacts facts_from(const Run& run, const JobstatsSummary* summary);
// `report` is of this run alone.
JobFacts facts_from(const Run& run, const Report& report, const JobstatsSummary* summary);

// "COM", "OOM" and so on.
const char* code_of(JobState state);

}  // namespace crossjack::alerts
