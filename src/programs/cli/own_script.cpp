#include "programs/cli/own_script.h"

#include <sys/stat.h>

#include "analysis/sizing/fix_lines.h"
#include "base/error.h"
#include "base/os/files.h"
#include "base/os/host.h"
#include "schedulers/slurm/sbatch_options.h"

namespace crossjack {

std::optional<std::string> own_file_of(const Report& job) {
  const std::string& path = job.submission.script;
  struct stat status {};
  if (!path.starts_with('/') || user_name(::getuid()) != job.user || ::stat(path.c_str(), &status) != 0 ||
      !S_ISREG(status.st_mode))
    return std::nullopt;
  try {
    return read_file(path, slurm::BatchScript::largest);
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::optional<slurm::BatchScript> own_script_of(const Report& job) {
  const auto text = job.on_condor() ? std::nullopt : own_file_of(job);
  if (!text || !text->starts_with("#!")) return std::nullopt;
  try {
    if (slurm::BatchScript script(*text); !script.is_heterogeneous()) return script;
  } catch (const Error&) {
    return std::nullopt;
  }
  return std::nullopt;
}

void learn_options(Submission& submission, const slurm::BatchScript& script) {
  std::map<std::string, std::string> options;
  for (const auto& source : {script.options(), submission.options})
    for (const auto& [name, value] : source)
      if (slurm::sizes_a_job(name)) slurm::set_option(options, name, value);
  submission.options = std::move(options);
}

void word_fixes_as_in_script(Report& job) {
  const bool is_heterogeneous =
      (job.parts.empty() ? job : job.parts.front()).id.find('+') != std::string::npos;
  const auto script = job.findings.empty() || is_heterogeneous ? std::nullopt : own_script_of(job);
  if (!script) return;
  learn_options(job.submission, *script);
  for (Report& task : job.parts) {
    task.submission = job.submission;
    findings::word_fixes(task);
  }
  findings::word_fixes(job);
}

}  // namespace crossjack
