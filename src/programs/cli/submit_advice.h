#pragma once

#include "output/text/advice_view.h"
#include "programs/cli/job_source.h"
#include "schedulers/htcondor/submit_file.h"

// What `crossjack advise` does for HTCondor. `history` selects the past jobs to go by.

namespace crossjack {

// Nothing if the file is no submit file. Throws an Error if it cannot be read.
std::optional<condor::SubmitFile> read_submit_file(const std::string& path);

views::ScriptAdvice advise_on_submit_file(const std::string& path, const condor::SubmitFile& file,
                                          JobSource& source, const Selection& history,
                                          const findings::Limits& limits);
views::ScriptAdvice advise_on_condor_job(Report job, JobSource& source, Selection history,
                                         const findings::Limits& limits);

}  // namespace crossjack
