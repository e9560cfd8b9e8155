#pragma once

#include <string_view>
#include <vector>

#include "schedulers/slurm/sbatch_options.h"

namespace crossjack::slurm {

// What can be told of sacct's SubmitLine. Slurm joins the arguments with blanks and no quotes, so the word
// after `--comment=a` may be the script or more of the comment.
struct SubmitLine {
  std::vector<SbatchOption> options;  // Only those that are surely options.
  std::string_view script;            // Empty unless it is sure.
  bool may_have_more = false;         // Options, that is.
  bool is_heterogeneous = false;
};

// The job's name, where it is known, shows how long the value of -J is, or else which word is the script.
SubmitLine split_submit_line(std::string_view line, std::string_view job_name);

}  // namespace crossjack::slurm
