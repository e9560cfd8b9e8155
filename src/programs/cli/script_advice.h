#pragma once

#include "output/text/advice_view.h"
#include "programs/cli/job_source.h"

// What `crossjack advise` does. `history` selects the past jobs to go by.

namespace crossjack {

views::ScriptAdvice advise_on_script(const std::string& path, JobSource& source, const Selection& history,
                                     const findings::Limits& limits);
views::ScriptAdvice advise_on_job(const std::string& id, JobSource& source, Selection history,
                                  const findings::Limits& limits);

}  // namespace crossjack
