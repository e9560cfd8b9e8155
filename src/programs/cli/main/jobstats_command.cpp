#include <syslog.h>
#include <unistd.h>

#include "base/os/log.h"
#include "base/os/terminal.h"
#include "output/compat/jobstats_form.h"
#include "output/text/report_text.h"
#include "output/text/screen.h"
#include "programs/cli/main/commands.h"
#include "programs/cli/own_script.h"
#include "schedulers/slurm/sacct.h"

namespace crossjack {
namespace {

// A summary is of one run. Hooks ask by raw id, and one task of an array has the array's.
const Report& run_meant(const Report& job, const std::string& id) {
  const auto own = std::ranges::find(job.parts, id, &Report::raw_id);
  const Report& part = job.parts.empty() ? job : own != job.parts.end() ? *own : job.parts.back();
  const auto last =
      std::find_if(part.runs.rbegin(), part.runs.rend(), [](const Report& run) { return run.start_time; });
  return last == part.runs.rend() ? part : *last;
}

std::string script_text(const Report& job) {
  views::Screen screen(false);
  const std::string script =
      slurm::Sacct::batch_script(job.cluster, job.parts.empty() ? job.id : job.parts.front().id);
  screen.line({{script.empty() ? "Slurm has not stored its batch script (AccountingStoreFlags=job_script)."
                               : "Batch script"}});
  for (const auto line : split(script, '\n')) screen.unbroken({std::string(line)});
  return "\n" + screen.text();
}

void show(const std::string& id, JobSource& source, const JobstatsArguments& arguments) {
  Report job = source.report(id, views::Detail::full);
  const Report& run = run_meant(job, id);
  const bool for_programs = arguments.json || arguments.base64;
  if (!(for_programs ? run : job).start_time)
    throw Error("job {} is {} and has not run, so it has no statistics", id, name_of(job.state));
  const JobstatsForm form(run, arguments.force);
  const std::string about =
      fmt::format("job {} on {}: raw id {}, {}, {}", id, run.cluster, run.raw_id, name_of(run.state),
                  !form.has_data()               ? "no summary"
                  : run.jobstats_comment.empty() ? "measured by agents"
                                                 : "a summary is stored");
  if (arguments.debug) log_line(about);
  if (arguments.syslog) ::syslog(LOG_USER | LOG_INFO, "%s", printable(about).c_str());
  for (const std::string& note : run.notes)
    if (for_programs && note.starts_with("Its Jobstats summary")) log("job {}: {}", id, note);
  if (for_programs) return print(arguments.base64 ? form.payload() + "\n" : form.json());

  word_fixes_as_in_script(job);
  views::TextOptions options{.colour = !arguments.no_colour && wants_colour(STDOUT_FILENO)};
  if (form.has_data() && job.parts.empty()) options.jobstats_meters = form.meters();
  print(views::report_text(job, options));
  if (arguments.batch_script) print(script_text(job));
  if (!form.has_data() && !job.coverage)
    throw Error("job {} has no summary and no agent measured it, so only sacct's figures are shown", id);
}

}  // namespace

int jobstats_command(const JobstatsArguments& arguments, const Settings& settings) {
  if (arguments.syslog) log_to_syslog_too();
  // To Jobstats, a malformed id is one more job that it cannot find.
  std::vector<std::string> ids;
  int status = 0;
  const auto attempt = [&](const auto& work) {
    try {
      work();
    } catch (const Error& error) {
      log_line(error.what());
      status = 1;
    }
  };
  for (const std::string& typed : arguments.ids) attempt([&] { ids.push_back(checked_job_id(typed)); });
  const Reporter reporter(settings);
  const auto source = arguments.source.open(settings, reporter, ids);
  for (const std::string& id : ids) {
    if (&id != ids.data() && !arguments.json && !arguments.base64) print("\n\n");
    attempt([&] { show(id, *source, arguments); });
  }
  return status;
}

}  // namespace crossjack
