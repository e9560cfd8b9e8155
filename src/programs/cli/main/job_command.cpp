#include <fcntl.h>
#include <unistd.h>

#include "base/os/files.h"
#include "base/os/log.h"
#include "base/os/output_file.h"
#include "base/os/terminal.h"
#include "output/html/assets/assets.h"
#include "output/html/report_page.h"
#include "output/text/report_text.h"
#include "programs/cli/main/commands.h"
#include "programs/cli/own_script.h"

namespace crossjack {

namespace {

// A job often has no credentials for its schedd, or no way to reach it.
Report report_from_sandbox(const Run& own, const Reporter& reporter) {
  Report report = reporter.report({own.id, {{{own}}}, own.recorded_at});
  report.notes.emplace_back(
      "This is from the job's ad as it was at the start. A server (CROSSJACK_SERVER) can tell its use.");
  return report;
}

}  // namespace

int job_command(const JobArguments& arguments, const Settings& settings) {
  std::vector<std::string> ids = checked_job_ids(arguments.ids);
  SourceArguments from = arguments.source;
  std::optional<Run> own;
  for (const Scheduler* scheduler : all_schedulers())
    if (!own && ids.empty() && from.from.empty()) own = scheduler->enclosing_job();
  if (own) {
    ids.push_back(own->id);
    if (from.cluster.empty()) from.cluster = own->cluster;
    from.hint = &scheduler_of(*own->scheduler);
  }
  if (ids.empty()) ids.emplace_back(JobSource::latest);
  const std::string& page = arguments.html_path;
  if (!page.empty() && ids.size() > 1) throw UsageError("--html takes one job at a time");

  const Reporter reporter(settings);
  const auto source = from.open(settings, reporter, ids);
  std::vector<Report> reports;
  for (const std::string& id : ids) {
    try {
      word_fixes_as_in_script(reports.emplace_back(source->report(
          id, arguments.json || !page.empty() ? views::Detail::full : views::Detail::summary)));
    } catch (const Error& error) {
      log_line(error.what());  // One bad id does not cost the others.
      if (own) reports.push_back(report_from_sandbox(*own, reporter));
    }
  }

  if (arguments.json && ids.size() > 1) print(views::report_array_json(reports));
  for (const Report& report : reports) {
    if (!page.empty()) write_output(page, views::report_page(report, assets::job_page()));
    if (!arguments.json) {
      print((&report == reports.data() ? "" : "\n\n") +
            views::report_text(report, {wants_colour(STDOUT_FILENO), arguments.all}));
    } else if (ids.size() == 1) {
      print(views::report_json(report));
    }
  }
  return reports.size() == ids.size() ? 0 : 1;
}

}  // namespace crossjack
