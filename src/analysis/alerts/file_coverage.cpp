#include "analysis/alerts/file_coverage.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "base/calendar_time.h"

namespace crossjack::alerts {
namespace {

constexpr Seconds sample_interval = 5 * minute;
constexpr Seconds long_weekend = 4 * day;

Seconds whole_length(Span span) { return span.length(); }

// The time from Monday to Friday.
Seconds weekday_length(Span span) {
  const auto offset = static_cast<Seconds>(local_calendar(span.from).tm_gmtoff);
  const auto since_first_monday = [&](Timestamp time) {
    const Seconds since = time + offset - 4 * day;
    const double weeks = std::floor(since / (7 * day));
    return weeks * 5 * day + std::min(since - weeks * 7 * day, 5 * day);
  };
  return since_first_monday(span.to) - since_first_monday(span.from);
}

// Counted from zero, and the shortest if there are not so many.
Seconds nth_longest(const std::vector<Span>& spans, std::size_t place, Seconds (*measure)(Span)) {
  if (spans.empty()) return 0;
  std::vector<Seconds> lengths(spans.size());
  std::ranges::transform(spans, lengths.begin(), measure);
  std::ranges::sort(lengths, std::greater());
  return lengths[std::min(place, lengths.size() - 1)];
}

// As many jobs as can be found of which each was submitted after the one before had ended.
std::vector<Span> successive_jobs(const FileCoverage::File& file) {
  std::vector<Span> samples;
  samples.reserve(file.samples.size());
  for (const auto& [slot, job] : file.samples) samples.push_back(job);
  std::ranges::sort(samples, {}, [](Span job) { return std::pair(job.to, job.from); });
  std::vector<Span> jobs;
  for (const Span job : samples)
    if (jobs.empty() || job.from >= jobs.back().to) jobs.push_back(job);
  if (!jobs.empty() && file.last_submission > jobs.back().to)
    jobs.push_back({file.last_submission, file.last_submission});
  return jobs;
}

// What some files show together.
struct FileEvidence {
  Spans covered;
  std::vector<Span> lulls;  // Times within a file in which no job was both submitted and ended.

  void add(const FileCoverage::File& file) {
    const std::vector<Span> jobs = successive_jobs(file);
    std::vector<Span> own;
    for (std::size_t i = 1; i < jobs.size(); ++i) own.push_back({jobs[i - 1].from, jobs[i].to});
    // A file may have been joined from several, with one left out. Only many jobs can show that.
    constexpr std::size_t fewest_lulls = 8;
    const Seconds longest_lull =
        own.size() < fewest_lulls ? HUGE_VAL : std::max(long_weekend, 4 * nth_longest(own, 2, whole_length));
    Spans proven;
    if (!jobs.empty()) proven.add({jobs.front().to, file.last_submission});
    for (std::size_t i = 0; i < own.size(); ++i) {
      if (own[i].length() > longest_lull) {
        proven.remove({jobs[i].to, jobs[i + 1].from});
      } else {
        lulls.push_back(own[i]);
      }
    }
    for (const Span span : proven.list()) covered.add(span);
  }

  // The longest lull is passed over, since it may be an outage.
  [[nodiscard]] Seconds usual_lull(Seconds (*measure)(Span)) const {
    return std::clamp(1.25 * nth_longest(lulls, lulls.size() < 4 ? 0 : 1, measure), hour, long_weekend);
  }

  [[nodiscard]] std::vector<Span> lacking_in(Span period) const {
    Spans rest;
    rest.add(period);
    for (const Span span : covered.list()) rest.remove(span);
    std::vector<Span> lacking = rest.list();
    // Quiet weekends do not explain a missing Monday.
    const Seconds in_all = usual_lull(whole_length);
    const Seconds on_weekdays = usual_lull(weekday_length);
    std::erase_if(lacking,
                  [&](Span span) { return span.length() <= in_all && weekday_length(span) <= on_weekdays; });
    return lacking.empty() && covered.overlap(period) < period.length() / 2 ? rest.list() : lacking;
  }
};

// A file of several clusters speaks for them all, also on days when one of them had no job.
std::vector<std::set<std::string>> clusters_saved_together(const std::vector<FileCoverage::File>& files) {
  std::vector<std::set<std::string>> groups;
  for (const FileCoverage::File& file : files) {
    std::set<std::string> joined = file.clusters;
    std::erase_if(groups, [&](const std::set<std::string>& group) {
      const bool is_linked =
          std::ranges::any_of(group, [&](const std::string& name) { return file.clusters.contains(name); });
      if (is_linked) joined.insert(group.begin(), group.end());
      return is_linked;
    });
    if (!joined.empty()) groups.push_back(std::move(joined));
  }
  return groups;
}

}  // namespace

void FileCoverage::add(std::size_t file_number, const Run& run) {
  if (files_.size() <= file_number) files_.resize(file_number + 1);
  File& file = files_[file_number];
  file.clusters.insert(run.cluster);
  // An ad also tells of its job's earlier runs, which may have ended before the history begins.
  const bool is_inferred = run.scheduler->numbers_attempts && run.attempt.basis == Attempt::inferred;
  const Timestamp submitted = std::min(queued_at(run), run.ended_at.value_or(HUGE_VAL));
  if (run.undated || is_inferred || submitted <= 0) return;
  file.last_submission = std::max(file.last_submission, submitted);
  if (!run.ended_at) return;
  const Span job{submitted, *run.ended_at};
  Span& sample =
      file.samples.try_emplace(static_cast<std::int64_t>(submitted / sample_interval), job).first->second;
  if (job.to < sample.to) sample = job;
}

std::vector<FileCoverage::Shortfall> FileCoverage::shortfalls(
    Span period, const std::vector<std::string>& clusters) const {
  auto groups = clusters_saved_together(files_);
  std::erase_if(groups, [&](const std::set<std::string>& group) {
    return !clusters.empty() &&
           std::ranges::none_of(clusters, [&](const std::string& name) { return group.contains(name); });
  });
  for (const std::string& name : clusters)
    if (std::ranges::none_of(groups, [&](const auto& group) { return group.contains(name); }))
      groups.push_back({name});
  if (groups.empty()) groups.emplace_back();
  std::vector<Shortfall> found;
  for (std::set<std::string>& group : groups) {
    FileEvidence evidence;
    for (const File& file : files_)
      if (!file.clusters.empty() && group.contains(*file.clusters.begin())) evidence.add(file);
    Shortfall shortfall{std::move(group), {}, evidence.lacking_in(period)};
    Spans covered;
    covered.add(period);
    for (const Span span : shortfall.lacking) covered.remove(span);
    shortfall.covered = covered.list();
    if (!shortfall.lacking.empty()) found.push_back(std::move(shortfall));
  }
  return found;
}

}  // namespace crossjack::alerts
