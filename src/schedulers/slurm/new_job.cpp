#include "schedulers/slurm/new_job.h"

#include <thread>

#include "base/os/clock.h"
#include "base/os/subprocess.h"
#include "base/text.h"

namespace crossjack::slurm {
namespace {

// slurmctld sends its new jobs every 5 s.
constexpr Seconds longest_wait_for_job = 15;

// Its id, owner, account and time of submission. Nothing if squeue does not know it, or cannot be asked.
std::optional<Run> queued_job(const std::string& cluster, const std::string& id) {
  Invocation squeue{{"squeue", "--all", "--noheader", "--states=all", "--jobs=" + id, "--format=%V|%U|%u|%a"},
                    {"SLURM_TIME_FORMAT=%s", "SQUEUE_ACCOUNT", "SQUEUE_LICENSES", "SQUEUE_NAMES",
                     "SQUEUE_PARTITION", "SQUEUE_QOS", "SQUEUE_USERS"},
                    5};
  if (!cluster.empty()) squeue.arguments.push_back("--clusters=" + cluster);
  std::string answer;
  try {
    answer = output_of(squeue);
  } catch (const Error&) {
    return std::nullopt;  // It fails for an id that slurmctld does not know.
  }
  for (std::string_view line : split(answer, '\n')) {
    const Figure submitted_at = to_number<double>(take_until(line, '|'));
    if (!submitted_at) continue;
    Run job{.id = id, .submitted_at = *submitted_at};
    job.uid = to_number<std::uint32_t>(take_until(line, '|'));
    job.user = take_until(line, '|');
    job.account = to_lower(line);
    return job;
  }
  return std::nullopt;
}

}  // namespace

bool await_new_job(const std::string& cluster, const std::string& id,
                   const std::function<bool(const Run&)>& may_see, const std::function<bool()>& look_again) {
  const Seconds deadline = uptime() + longest_wait_for_job;
  const std::optional<Run> job = queued_job(cluster, id);
  if (!job || !may_see(*job)) return true;
  while (uptime() < deadline) {
    std::this_thread::sleep_for(std::chrono::milliseconds(600));
    if (look_again()) return true;
  }
  return false;
}

std::string not_yet_accounted(const std::string& id) {
  return fmt::format(
      "job {} is in Slurm's queue, but sacct does not show it yet; try again, and tell an admin if that lasts",
      id);
}

}  // namespace crossjack::slurm
