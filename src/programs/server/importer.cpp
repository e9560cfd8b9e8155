#include "programs/server/importer.h"

#include <fmt/core.h>

#include "base/os/log.h"
#include "base/os/progress.h"
#include "base/text.h"
#include "programs/server/slurm_copier.h"
#include "programs/server/slurm_progress.h"
#include "schedulers/slurm/visibility.h"

namespace crossjack {
namespace {

// A running server waits while a batch is written.
constexpr std::size_t records_in_a_batch = 30'000;

}  // namespace

void Importer::flush() {
  const std::size_t before = std::exchange(added_by_condor_, condor_.flush());
  added_ += added_by_condor_ - before;
  if (batch_.empty()) return;
  added_ += store_.add_runs(batch_);
  stored_ += batch_.size();
  batch_.clear();
  records_in_batch_ = 0;
}

void Importer::add(Run&& run) {
  // It would seem to run for ever. The server gets such jobs from sacct as they end.
  if (!run.ended_at) {
    ++unfinished_;
    // Without its wait, a job that is to be retried would pass for one that has failed and left the queue.
    if (run.on_condor()) stored_ -= condor_.drop_job_of(run);
    return;
  }
  if (run.on_condor()) {
    ++stored_;
    return condor_.add(std::move(run));
  }
  records_in_batch_ += 1 + run.steps.size() + run.admin_comment.size() / 1000;
  batch_.push_back(std::move(run));
  if (records_in_batch_ >= records_in_a_batch) flush();
}

bool Importer::import_files(const std::vector<SavedFile>& files) {
  const auto check_and_add = [&](Run&& run) {
    // These tell it from other jobs with its id, and who may see it.
    const bool is_known = run.submitted_at > 0 && !run.undated && (!run.user.empty() || run.uid);
    if (is_known && !run.cluster.empty()) return add(std::move(run));
    log_sparingly("{}: skipping job {}: {}", name_of(files), run.id,
                  is_known ? "it names no cluster; give that with -M"
                  : run.on_condor()
                      ? "to be stored, a job needs QDate, Owner, and JobCurrentStartDate or CompletionDate"
                      : "to be stored, a job needs Submit, User, and Start or End");
    ++skipped_;
  };
  const auto show = [&](Figure share) {
    show_progress(share, format_count(stored_ + batch_.size()) + " jobs");
  };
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

void Importer::import_from_sacct(const std::vector<std::string>& clusters, Span period) {
  JobQuery query{.clusters = clusters, .timeout = hour};
  query.on_gap = [&](const std::string& reason) { note_gap(reason); };
  slurm::check_cluster_names(query);
  if (const auto hidden = slurm::hidden_jobs(query)) throw Error("{}", *hidden);
  slurm::Sacct sacct;
  SlurmCopier copier(store_, sacct, query, {.only_ended = true});
  copier.copy_ended(period, SlurmCopier::Order::oldest_first, true, [&](Span slice) {
    show_progress(ratio(slice.to - period.from, period.length()),
                  format_count(copier.count().checked) + " jobs");
    return true;
  });
  clear_progress();
  if (!has_gap_) SlurmProgress(store_, clusters).extend_back_by(period);
  // A job's runs outside the period come with it.
  stored_ += std::max(copier.count().checked, copier.count().missing);
  added_ += copier.count().missing;
  corrected_ += copier.count().corrected;
}

void Importer::note_gap(const std::string& reason) {
  log_line_sparingly(reason);
  has_gap_ = true;
}

void Importer::import_from_schedd(const std::string& name, Span period) {
  const auto on_gap = [&](const std::string& reason) { note_gap(reason); };
  condor::Schedd(name).each_run({.period = period, .only_ended = true, .timeout = hour, .on_gap = on_gap},
                                [&](Run&& run) { add(std::move(run)); });
  flush();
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
