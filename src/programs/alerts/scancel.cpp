#include "programs/alerts/scancel.h"

#include <fmt/core.h>
#include <unistd.h>

#include "base/os/subprocess.h"
#include "base/text.h"
#include "model/job_id.h"
#include "schedulers/htcondor/schedd.h"

namespace crossjack::alerts {
namespace {

std::string cluster_option(const JobFacts& job) {
  return fmt::format("--clusters={}", checked_cluster_name(job.origin->cluster));
}

// Variables such as SQUEUE_PARTITION and SCANCEL_NAME act as options, and Slurm's releases add to them.
std::vector<std::string> variables_to_clear() {
  std::vector<std::string> names{"SLURM_CLUSTERS"};
  for (char** each = environ; *each != nullptr; ++each)
    if (std::string_view setting = *each; setting.starts_with("SQUEUE_") || setting.starts_with("SCANCEL_"))
      names.emplace_back(take_until(setting, '='));
  return names;
}

std::string change_in_queue(const JobFacts& job, const std::string& id) {
  for (const Run& run : condor::Schedd(checked_cluster_name(job.origin->cluster)).running({.ids = {id}})) {
    if (run.id != id) continue;
    if (run.state != "RUNNING") return fmt::format("it is {} now", to_lower(run.state));
    const bool is_same_run =
        run.started_at == static_cast<Timestamp>(job.started_at) && run.user == job.origin->user;
    return is_same_run ? "" : "another run has its id now";
  }
  return "it no longer runs";
}

}  // namespace

std::string change_in(const JobFacts& job) {
  const std::string id = checked_job_id(job.id.view());
  if (is_condor_id(id)) return change_in_queue(job, id);
  std::vector<std::string> variables = variables_to_clear();
  variables.emplace_back("SLURM_TIME_FORMAT=%s");
  const std::string answer = output_of({{"squeue", cluster_option(job), "--all", "--noheader", "--states=all",
                                         fmt::format("--jobs={}", id), "--format=%i %T %S %u"},
                                        variables});
  for (const auto line : split(answer, '\n')) {
    if (word_at(line, 0) != id) continue;
    if (word_at(line, 1) != "RUNNING") return fmt::format("it is {} now", to_lower(word_at(line, 1)));
    const bool is_same_run =
        std::abs(to_number<double>(word_at(line, 2)).value_or(0) - job.started_at) <= 1 &&
        word_at(line, 3) == job.origin->user;
    return is_same_run ? "" : "another run has its id now";
  }
  return "it has ended";
}

// The id is the one that users see, since the raw id of an array's last task stands for the whole array.
void cancel(const JobFacts& job) {
  if (is_condor_id(job.id.view()))
    return condor::Schedd(checked_cluster_name(job.origin->cluster))
        .remove({.id = std::string(job.id.view()), .user = job.origin->user, .started_at = job.started_at},
                "its GPUs stood idle");
  output_of({{"scancel", cluster_option(job), "--state=RUNNING", fmt::format("--user={}", job.origin->user),
              checked_job_id(job.id.view())},
             variables_to_clear()});
}

}  // namespace crossjack::alerts
