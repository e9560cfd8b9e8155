#pragma once

#include "analysis/findings/rule.h"

namespace crossjack {

// Each sets the findings and the verdict of a report whose figures are complete.
void judge_single(Report& job, const findings::Limits& limits);
void judge_requeued(Report& job, const findings::Limits& limits);
void judge_resized(Report& job, bool lacks_steps, const findings::Limits& limits);
// For a scheduler that numbers attempts. `job.runs` must hold each attempt that started, even a single one.
void judge_attempts(Report& job, const findings::Limits& limits);
// Each kind is a job, or jobs that share a request, and has been judged.
void judge_kinds(Report& job, const std::vector<Report>& kinds, const findings::Limits& limits);
// These two need the job's parts to be judged first.
void judge_array(Report& job, const findings::Limits& limits);
void judge_heterogeneous(Report& job, const findings::Limits& limits);

// Has the job's scheduler word each finding's fix, in place of any earlier wording.
void word_fixes(Report& job);

// Those that are shown, and then the rest.
std::vector<const Finding*> all_findings(const Report& job);

}  // namespace crossjack
