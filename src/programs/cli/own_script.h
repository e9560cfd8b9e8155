#pragma once

#include <optional>

#include "model/report.h"
#include "schedulers/slurm/batch_script.h"

namespace crossjack {

// The text of the job's script or submit file, on the terms below.
std::optional<std::string> own_file_of(const Report& job);

// The job's script as it is now, if it is there and the job is this user's. Its path is the submitter's
// word, so nobody else follows it.
std::optional<slurm::BatchScript> own_script_of(const Report& job);

// Adds the script's options to those of the command line, which beat them.
void learn_options(Submission& submission, const slurm::BatchScript& script);

// Since 21.08 Slurm's records do not say in which terms a job asked, but its script does.
void word_fixes_as_in_script(Report& job);

}  // namespace crossjack
