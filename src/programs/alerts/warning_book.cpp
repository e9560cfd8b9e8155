#include "programs/alerts/warning_book.h"

#include <filesystem>

#include "base/error.h"
#include "base/os/files.h"
#include "base/text.h"
#include "model/job_id.h"
#include "schedulers/scheduler.h"

namespace crossjack::alerts {
namespace {

constexpr auto warning_names = std::to_array<std::pair<std::string_view, Step>>(
    {{"first", Step::first_warning}, {"second", Step::second_warning}, {"sliding", Step::sliding_warning}});

}  // namespace

WarningBook::WarningBook(const std::string& logs_directory) {
  if (!logs_directory.empty())
    folder_ = fmt::format("{}/{}/.warnings", logs_directory, cancel_zero_gpu_jobs.folder);
}

std::string WarningBook::file_of(const JobFacts& job) const {
  return fmt::format("{}/{}.{}.{}", folder_, checked_cluster_name(job.origin->cluster),
                     checked_job_id(job.id.view()), job.started_at);
}

std::optional<Warning> WarningBook::find(const JobFacts& job) const {
  if (folder_.empty() || !std::filesystem::exists(file_of(job))) return std::nullopt;
  const std::string text = read_file(file_of(job), 1000);
  const auto sent_at = to_number<double>(word_at(text, 1));
  const auto elapsed = to_number<double>(word_at(text, 2));
  for (const auto& [name, step] : warning_names)
    if (name == word_at(text, 0) && sent_at && elapsed && text.ends_with('\n'))
      return Warning{step, *sent_at, *elapsed};
  return std::nullopt;
}

void WarningBook::keep(const JobFacts& job, const Warning& warning) const {
  make_private_directory(folder_);
  for (const auto& [name, step] : warning_names)
    if (step == warning.step)
      replace_file(file_of(job), fmt::format("{} {:.3f} {:.3f}\n", name, warning.sent_at, warning.elapsed));
}

void WarningBook::forget(const JobFacts& job) const { std::filesystem::remove(file_of(job)); }

void WarningBook::forget_old() const {
  namespace fs = std::filesystem;
  if (!fs::exists(folder_)) return;
  for (const auto& file : fs::directory_iterator(folder_))
    if (fs::file_time_type::clock::now() - file.last_write_time() > std::chrono::days(30)) fs::remove(file);
}

}  // namespace crossjack::alerts
