#pragma once

#include "analysis/alerts/rule.h"
#include "model/report.h"

// When a job whose GPUs are idle is warned, and when it is cancelled.

namespace crossjack::alerts {

// It has only a flag, a folder and keys; `decide` does its judging.
extern const Rule cancel_zero_gpu_jobs;

enum class Step { leave, first_warning, second_warning, sliding_warning, cancel, sliding_cancel };

// The last warning that a mail server has taken for this run of the job.
struct Warning {
  Step step = Step::first_warning;
  // Both are of the warning that began the grace period.
  Timestamp sent_at = 0;
  Seconds elapsed = 0;
};

struct Decision {
  Step step = Step::leave;
  std::string reason;
  bool is_void = false;  // The warning no longer counts.
  double idle_gpus = unmeasured;
  Seconds grace = 0;  // What a job that is warned has left.
};

// Empty if the entry's times make sense.
std::string fault_in_times(const Entry& entry);

// Whether the job is old enough, and the entry's, so that its report is worth asking for.
bool may_be_cancelled(const Entry& entry, const JobFacts& job);

// `run` is a fresh report of the job's current run.
Decision decide(const Entry& entry, const Report& run, const std::optional<Warning>& warning, Timestamp now);

// For the mail of that step.
Placeholders cancellation_placeholders(const Entry& entry, Step step);

}  // namespace crossjack::alerts
