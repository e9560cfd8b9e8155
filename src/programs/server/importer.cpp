#include "programs/server/importer.h"

#include <fmt/core.h>

#include "base/os/log.h"
#include "base/os/progress.h"
#include "base/text.h"

namespace crossjack {

void Importer::flush() {
  std::size_t added = 0;
  for (const auto& [scheduler, writer] : writers_) added += writer->flush();
  added_ += added - std::exchange(added_by_writers_, added);
}

void Importer::add(Run&& run) {
  auto& writer = writers_[run.scheduler];
  if (!writer) writer = scheduler_of(*run.scheduler).importer(store_);
  if (run.ended_at) {
    ++stored_;
    return writer->add(std::move(run));
  }
  // It would seem to run for ever. The server gets such jobs from the scheduler as they end.
  ++unfinished_;
  stored_ -= writer->drop_job_of(run);
}

bool Importer::import_files(const std::vector<SavedFile>& files) {
  const auto check_and_add = [&](Run&& run) {
    // These tell it from other jobs with its id, and who may see it.
    const bool is_known = run.submitted_at > 0 && !run.undated && (!run.user.empty() || run.uid);
    if (is_known && !run.cluster.empty()) return add(std::move(run));
    log_sparingly("{}: skipping job {}: {}", name_of(files), run.id,
                  is_known
                      ? "it names no cluster; give that with -M"
                      : fmt::format("to be stored, a job needs {}", run.scheduler->terms.dates_in_record));
    ++skipped_;
  };
  const auto show = [&](Figure share) { show_progress(share, format_count(stored_) + " jobs"); };
  bool all_read = true;
  const auto complain = [&](const Error& error) {
    clear_progress();
    log_line(error.what());
    all_read = false;
  };
  try {
    const std::size_t unreadable =
        read_saved_files(files, {.on_run = check_and_add, .on_progress = show, .on_bad_file = complain});
    skipped_ += unreadable;
  } catch (const Error& error) {
    complain(error);
  }
  flush();
  clear_progress();
  return all_read;
}

void Importer::import_period(SchedulerPoller& schedulers, Span period) {
  const auto on_gap = [&](const std::string& reason) {
    log_line_sparingly(reason);
    has_gap_ = true;
  };
  const AuditCount count =
      schedulers.import({.period = period, .only_ended = true, .timeout = hour, .on_gap = on_gap},
                        [&](Run&& run) { add(std::move(run)); });
  flush();
  // A job's runs outside the period come with it.
  stored_ += std::max(count.checked, count.missing);
  added_ += count.missing;
  corrected_ += count.corrected;
}

std::string Importer::summary() const {
  std::string text = fmt::format("Read {} ended job{}: {} new, {} already there.\n", format_count(stored_),
                                 stored_ == 1 ? "" : "s", format_count(added_),
                                 format_count(stored_ - std::min(added_, stored_)));
  if (corrected_ > 0)
    text += fmt::format("Corrected {} of those that were there.\n", format_count(corrected_));
  if (unfinished_ > 0) text += fmt::format("Left out {} that had not ended.\n", format_count(unfinished_));
  if (skipped_ > 0)
    text += fmt::format("Skipped {}.\n", count_of(static_cast<double>(skipped_), "bad record"));
  return text;
}

}  // namespace crossjack
