#include "schedulers/slurm/time_window.h"

#include <algorithm>

#include "base/text.h"
#include "base/times.h"
#include "model/step_numbers.h"

namespace crossjack::slurm {
namespace {

// The value of "-S X", "-SX", "-aPS X", "--starttime=X" or "--start X", if the word starts that option.
std::optional<std::string_view> option_value(std::string_view word, std::string_view next, char letter,
                                             std::string_view full_name) {
  if (word.starts_with("--")) {
    const auto name = take_until(word, '=').substr(2);
    if (name.size() < 3 || name == "sta" || !full_name.starts_with(name)) return std::nullopt;
  } else {
    const auto at = word.find_first_not_of("abcDlLnpPTX", 1);
    if (!word.starts_with('-') || at == std::string_view::npos || word[at] != letter) return std::nullopt;
    word.remove_prefix(at + 1);
  }
  return word.empty() ? next : word;
}

Figure moment_named(std::string text, Timestamp now) {
  std::erase_if(text, [](char c) { return c == '"' || c == '\''; });
  if (text.empty()) return std::nullopt;
  try {
    return parse_time_option(text, "", now, DateOrder::month_first);
  } catch (const UsageError&) {
    return std::nullopt;  // A shell's variable, for example.
  }
}

}  // namespace

void TimeWindow::note_command(std::string_view line) {
  const auto at = line.find("sacct ");
  if (at == std::string_view::npos) return;
  line.remove_prefix(at);
  bool truncates = false;
  for (auto word = take_word(line); !word.empty() && word != "|"; word = take_word(line)) {
    const auto next = word_at(line, 0);
    if (const auto value = option_value(word, next, 'S', "starttime")) start_option_ = *value;
    if (const auto value = option_value(word, next, 'E', "endtime")) end_option_ = *value;
    names_jobs_ |= word.starts_with("--job") || option_value(word, next, 'j', "jobs").has_value();
    const auto flags = word.substr(0, word.find_first_not_of("abcDlLnpPTX", 1));
    truncates |=
        word.starts_with("--tru") || (flags.starts_with('-') && flags.find('T') != std::string_view::npos);
  }
  if (!truncates) return;
  const auto date_in = [](const std::string& option) {
    return option.find_first_of("0123456789") <= 1 && option.find('-') <= 5 ? moment_named(option, 0)
                                                                            : std::nullopt;
  };
  edges_.name({!names_jobs_ || !start_option_.empty(), date_in(start_option_)},
              {!end_option_.empty() && to_lower(end_option_) != "now", date_in(end_option_)});
}

void TimeWindow::note(const Run& run) {
  if (run.undated || !run.started_at) return;
  edges_.note(run);
  raise_to(latest_job_start_, run.started_at);
  lower_to(earliest_end_, run.ended_at);
  raise_to(latest_end_, run.ended_at);
}

void TimeWindow::note(const StepRecord& step) { lower_to(earliest_end_, step.ended_at); }

void TimeWindow::note_gaps(const Run& run) {
  has_cut_job_ = has_cut_job_ || (!run.undated && run.started_at < earliest_end_ && missing_step(run));
}

// The file was saved after its last job had ended, so "now-1hours" is at least as late as this takes it to
// be.
bool TimeWindow::crosses_named_edge(const Run& run) const {
  const bool has_first_step = std::ranges::count(run.steps, "0", &StepRecord::name) > 0;
  if (!has_first_step && !start_option_.empty() &&
      run.started_at < moment_named(start_option_, latest_end_.value_or(0)))
    return true;
  const Figure end = end_option_.find('-') == 4 ? moment_named(end_option_, 0) : std::nullopt;
  return end && run.ended_at > end;
}

// It shows next to no use, and ran for hours before a short stretch in which all else in the file ended.
bool TimeWindow::stands_out(const Run& run) const {
  const Seconds unseen = earliest_end_.value_or(0) - run.started_at.value_or(0);
  const Seconds seen = latest_end_.value_or(0) - earliest_end_.value_or(0);
  return unseen >= hour && seen > 0 && seen <= unseen / 2 &&
         latest_job_start_ >= earliest_end_.value_or(0) - unseen / 10 &&
         ratio(run.cpu_seconds, run.elapsed_seconds) < 0.05;
}

std::string TimeWindow::doubt_about(const Run& run) const {
  if (!run.ended_at || !run.started_at || run.steps.empty()) return "";
  if (const auto number = missing_step(run)) return fmt::format("its step {} is missing", *number);
  // The steps that are there account for most of its CPUs.
  constexpr double busy_share = 0.6;
  if (run.undated || run.steps.front().name == "all" ||
      ratio(run.cpu_seconds, product(run.cpus, run.elapsed_seconds)) >= busy_share)
    return "";
  if (crosses_named_edge(run)) return "it ran outside the period that sacct was asked for";
  const bool is_by_id = names_jobs_ && start_option_.empty();
  if (is_by_id || std::ranges::any_of(run.steps, is_numbered) || !(run.started_at < earliest_end_)) return "";
  return has_cut_job_ || stands_out(run) ? "it began before the period that the file covers" : "";
}

}  // namespace crossjack::slurm
