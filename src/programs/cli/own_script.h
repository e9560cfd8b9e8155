#pragma once

#include <memory>
#include "model/report.h"
#include "schedulers/job_script.h"

namespace crossjack {

// The job's script as it is now, if it is there and the job is this user's. The submitter chose the
// path, so nobody else's command opens it.
std::unique_ptr<JobScript> own_script_of(const Report& job);

// Words the fixes again, in the terms that the job's script uses.
void word_fixes_as_in_script(Report& job);

}  // namespace crossjack
