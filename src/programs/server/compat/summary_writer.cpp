#include "programs/server/compat/summary_writer.h"

#include <algorithm>

#include "base/os/log.h"
#include "base/os/subprocess.h"
#include "base/text.h"
#include "output/compat/jobstats_form.h"
#include "sources/jobstats/js1.h"

namespace crossjack {
namespace {

// A job's last figures may come this long after its end.
constexpr Seconds settling_time = 10 * minute;
constexpr Seconds longest_look_back = hour;
constexpr std::size_t longest_comment = 65535;

void set_comment(const Run& run, const std::string& comment, const std::stop_token& stop) {
  output_of({{"sacctmgr", "--immediate", "modify", "job", "where", "cluster=" + run.cluster,
              "jobid=" + run.id, "set", "admincomment=" + comment},
             {},
             minute,
             stop});
}

}  // namespace

// Empty unless all of the run was measured, since the summary's readers cannot tell a part from the whole.
std::string SummaryWriter::summary_of(const Run& run, Timestamp now) {
  const Report report = jobs_.measured({run.id, {{{run}}}, now});
  const JobstatsForm form(report, true);
  if (!form.has_data() || report.coverage < 0.98 || report.elapsed_seconds < 1.0) return "";
  const std::string summary = std::string(jobstats::marker) + form.payload();
  return summary.size() <= longest_comment ? summary : "";
}

// Nothing if sacctmgr would take the run's id for another record too: a later run, or an old array's tasks.
std::optional<std::string> SummaryWriter::stored_comment(const Run& run, const std::stop_token& stop) {
  std::optional<std::string> comment;
  for (const Run& record :
       sacct_.runs({.clusters = {run.cluster}, .ids = {run.id}, .without_steps = true, .stop = stop})) {
    if (record.raw_id == run.raw_id ? record.submitted_at > run.submitted_at : run.id == run.group_id())
      return std::nullopt;
    if (record.raw_id == run.raw_id && record.submitted_at == run.submitted_at)
      comment = record.admin_comment;
  }
  return comment;
}

void SummaryWriter::write(const Run& run, const std::string& summary, const std::stop_token& stop) {
  if (stored_comment(run, stop) != "") return;
  set_comment(run, summary, stop);
  const std::string stored = stored_comment(run, stop).value_or(summary);
  if (stored == summary) return;
  if (stored.empty())
    throw Error("sacctmgr did not store job {}'s; the server's user must be a Slurm operator", run.id);
  if (!to_lower(summary).starts_with(to_lower(stored))) return;  // Someone else has written since.
  slurm_corrupts_ = true;
  log("Slurm changed the Jobstats summary of job {} as it stored it, so it is taken out and no more are written. sacctmgr does that before 23.02; upgrade Slurm, or turn off server.write_jobstats",
      run.id);
  set_comment(run, "", stop);
}

void SummaryWriter::write_new(Timestamp now, const std::stop_token& stop) {
  if (slurm_corrupts_) return;
  const std::string cursor = "jobstats " + join(clusters_, ",");
  const Timestamp from = std::min(now, store_.cursor(cursor).value_or(now - settling_time));
  const Timestamp to = std::min(now, from + longest_look_back);
  for (const Run& run :
       sacct_.runs({.clusters = clusters_, .period = Span{from, to}, .only_ended = true, .stop = stop})) {
    if (slurm_corrupts_) return;
    if (!run.admin_comment.empty() || !run.started_at || !run.ended_at) continue;
    if (const std::string summary = summary_of(run, now); !summary.empty()) write(run, summary, stop);
  }
  store_.put_cursor(cursor, std::max(from, std::min(to, now - settling_time)));
}

}  // namespace crossjack
