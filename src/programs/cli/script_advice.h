#pragma once

#include "output/text/advice_view.h"
#include "programs/cli/job_source.h"
#include "schedulers/scheduler.h"

// What `crossjack advise` does. `history` selects the past jobs to go by.

namespace crossjack {

struct ScriptFile {
  std::string path;
  const Scheduler* scheduler = nullptr;
  std::unique_ptr<JobScript> script;
};

// Throws an Error unless the file is some scheduler's script.
ScriptFile read_script(const std::string& path);

views::ScriptAdvice advise_on_script(const ScriptFile& file, JobSource& source, const Selection& history,
                                     const findings::Limits& limits);
views::ScriptAdvice advise_on_job(const std::string& id, JobSource& source, Selection history,
                                  const findings::Limits& limits);

}  // namespace crossjack
