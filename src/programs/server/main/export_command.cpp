#include "programs/server/main/export_command.h"

#include <fcntl.h>

#include <set>
#include <thread>

#include "analysis/report/join.h"
#include "base/os/clock.h"
#include "base/os/files.h"
#include "base/os/log.h"
#include "base/os/terminal.h"
#include "base/text.h"
#include "model/run_versions.h"
#include "output/export/gracc_record.h"
#include "programs/server/exports.h"
#include "programs/server/importer.h"
#include "programs/server/main/store_commands.h"
#include "schedulers/scheduler.h"

namespace crossjack {
namespace {

using DocumentSink = std::function<void(const std::optional<views::UsageDocument>&)>;

StorePlace store_to_export(const ExportArguments& arguments, const Settings& settings) {
  StorePlace place = store_in(settings);
  if ((!arguments.names_data || arguments.from.empty()) && !place.may_exist())
    throw Error(
        "there is no database in {}; export on the server's host, or give --from FILE{}", place.directory,
        arguments.format.empty() ? " and --data DIR, a directory in which to note what has been sent" : "");
  return place;
}

std::vector<SavedFile> files_to_export(const ExportArguments& arguments) {
  std::vector<SavedFile> files = arguments.saved_files(arguments.from);
  const std::string cluster = files.front().cluster.empty() ? local_cluster() : files.front().cluster;
  for (SavedFile& file : files) file.cluster = cluster;
  return files;
}

void require_no_skips(std::size_t skipped) {
  if (skipped > 0)
    throw Error("nothing is exported, since {} could not be read; mend or remove what is named above",
                count_of(static_cast<double>(skipped), "record"));
}

void each_in_files(const std::vector<SavedFile>& files, const std::function<bool(const Run&)>& selects,
                   const Reporter& reporter, const DocumentSink& take) {
  std::vector<Run> records;
  require_no_skips(read_saved_files(files, {[&](Run&& run) { records.push_back(std::move(run)); }}));
  for (const JobPart& part : all_parts(std::move(records))) {
    const auto report = [&] { return reporter.report({part.back().record.id, {part}, wall_time()}); };
    for (std::size_t i = 0; i < part.size(); ++i)
      if (selects(part[i].record)) take(document_of(part, i, report));
  }
}

int print_documents(const ExportArguments& arguments, const Settings& settings,
                    const ExportOptions& options) {
  const Reporter reporter(settings, carbon_archive_in(settings));
  const bool is_gracc = arguments.format == "gracc";
  // Nothing is opened or written before the input has proved readable.
  Fd file;
  bool has_begun = false;
  const auto write = [&](std::string_view text) {
    const std::string all = std::string(is_gracc && !has_begun ? views::gracc_opening : "").append(text);
    if (!std::exchange(has_begun, true) && !arguments.output.empty() && arguments.output != "-")
      file = open_file(arguments.output, O_WRONLY | O_CREAT | O_TRUNC, 0666);
    file ? write_all(file, all, arguments.output) : print(all);
  };
  int status = 0;
  std::set<std::string> ids;
  const DocumentSink take = [&](const std::optional<views::UsageDocument>& document) {
    if (document && ids.insert(document->id).second)
      write((is_gracc ? views::gracc_record : views::bulk_item)(*document, options.sender));
  };
  // It is not bound to the export's start, or it could show nothing before the export is set up.
  const ExportSelection selection = options.selection_for(arguments.format);
  std::size_t local_jobs = 0;
  const auto selects = [&](const Run& run) {
    const auto omission = selection.omission_of(run);
    if (omission == Omission::local_job && run.started_at && run.ended_at) ++local_jobs;
    return !omission;
  };
  if (arguments.from.empty()) {
    StoredJobs jobs(store_to_export(arguments, settings), settings, reporter);
    const bool awaits_repair = jobs.poller.awaits_repair();
    jobs.store.runs.each_run({options.since.value_or(0), wall_time()}, [&](const Run& run) {
      if (!selects(run)) return;
      if (awaits_repair && may_be_cut(run)) log_sparingly("these records may change: {}", awaiting_repair);
      take(document_of(run, jobs, wall_time()));
    });
    if (jobs.store.integrity.damage()) status = 1;  // The reader has named it.
  } else {
    each_in_files(files_to_export(arguments), selects, reporter, take);
  }
  write(is_gracc ? views::gracc_closing : "");
  if (local_jobs > 0) {
    log_line(selection.explain(Omission::local_job, local_jobs));
  } else if (ids.empty()) {
    log("no job with a start and an end fits export.since and export.accounts");
  }
  if (!ids.empty() && !options.since && (is_gracc ? options.gracc : options.bulk))
    log("these are of all times; without export.since, only jobs that ended after the export was set up are sent");
  return status;
}

void print_result(const ExportResult& result) {
  std::size_t left_out = 0;
  for (const auto& [why, runs] : result.left_out) left_out += runs;
  print(fmt::format(
      "Sent {} record{} to {}{}{}.\n", format_count(result.sent), result.sent == 1 ? "" : "s", result.url,
      left_out > 0 ? ", left out " + format_count(left_out) : "",
      result.waiting > 0 ? fmt::format("; {} will be sent later", format_count(result.waiting)) : ""));
  for (const auto& [why, runs] : result.left_out)
    print(fmt::format("  {}\n", result.selection.explain(why, runs)));
  // A job is counted as left out only once, and a later pass would otherwise give no reason.
  if (result.sent + result.waiting + left_out == 0 && result.problem.empty())
    print(fmt::format("  Nothing is due. It gets the {}.\n", result.selection.text()));
}

int send_documents(const ExportArguments& arguments, const Settings& settings, const ExportOptions& options) {
  if (!options.is_on())
    throw UsageError(
        "export is off; set export.gracc_url or export.bulk_url to send jobs, or see what would be sent with --print gracc or --print bulk");
  const Reporter reporter(settings, carbon_archive_in(settings));
  StoredJobs jobs(store_to_export(arguments, settings), settings, reporter);
  set_up_exports(jobs.store.exports, options);  // Even if this pass fails, later ones start from now.
  Importer importer(jobs.store.runs);
  if (!arguments.from.empty()) {
    if (!importer.import_files(files_to_export(arguments))) return 1;
    print(importer.summary());
    require_no_skips(importer.skipped());
  }
  auto lock = jobs.store.database.try_lock(LockName::exporting);
  if (!lock) log("waiting for another export from this store");
  for (; !lock; lock = jobs.store.database.try_lock(LockName::exporting))
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
  std::vector<ExportState> again;
  if (!arguments.again.empty()) again.push_back(ExportState::refused);
  if (arguments.again == "all") again.push_back(ExportState::sent);
  int status = 0;
  for (const ExportResult& result : send_exports(options, jobs, *lock, again)) {
    print_result(result);
    if (result.problem.empty()) continue;
    log("{}: {}", result.destination, result.problem);
    status = 1;
  }
  return jobs.store.integrity.damage() ? 1 : status;
}

}  // namespace

int export_command(const ExportArguments& arguments, const Settings& settings) {
  arguments.apply_time_zone();
  const ExportOptions options = ExportOptions::from(settings, wall_time());
  return (arguments.format.empty() ? send_documents : print_documents)(arguments, settings, options);
}

}  // namespace crossjack
