#include "programs/alerts/gaps.h"

#include <fmt/core.h>

#include "base/text.h"
#include "output/text/alert_tables.h"

namespace crossjack::alerts {
namespace {

std::string spans_text(const std::vector<Span>& spans) {
  constexpr std::size_t most = 3;
  std::vector<std::string> texts;
  for (std::size_t i = 0; i < std::min(spans.size(), most); ++i)
    texts.push_back(views::period_text(spans[i]));
  if (spans.size() > most) texts.push_back(fmt::format("{} more", spans.size() - most));
  return join(texts, " and ");
}

}  // namespace

void Gaps::add(Gap kind, std::string_view reason) {
  constexpr std::size_t most = 5;
  Reasons& reasons = kinds_[kind];
  std::string sentence = fmt::format("{}{}", reason, reason.ends_with('.') ? "" : ".");
  if (std::ranges::count(reasons.first, sentence) > 0) return;
  if (reasons.first.size() < most) {
    reasons.first.push_back(std::move(sentence));
  } else {
    ++reasons.others;
  }
}

void Gaps::add_skipped(const std::vector<SavedFile>& files, std::size_t records) {
  add(Gap::lost_records,
      fmt::format(
          "Jobs may be missing, since {} of {} could not be read. Mend the lines that are named on stderr, or save the file again.",
          count_of(static_cast<double>(records), "record"), name_of(files)));
}

void Gaps::add_shortfall(const std::vector<SavedFile>& files, const FileCoverage::Shortfall& shortfall) {
  const std::string clusters = join({shortfall.clusters.begin(), shortfall.clusters.end()}, ", ");
  const std::string covered = shortfall.covered.empty()
                                  ? "none of the period"
                                  : fmt::format("only {}", spans_text(shortfall.covered));
  add(Gap::partial_period,
      fmt::format(
          "As far as their times show, the records{}{} in {} cover {}. Jobs may be missing from {}. Save records that reach from before the period to after it, or give --assume-whole if none is missing.",
          clusters.empty() ? "" : " of ", clusters, name_of(files), covered, spans_text(shortfall.lacking)));
}

std::vector<std::string> Gaps::reasons() const {
  std::vector<std::string> all;
  for (const auto& [kind, reasons] : kinds_) {
    all.insert(all.end(), reasons.first.begin(), reasons.first.end());
    if (reasons.others > 0)
      all.push_back(fmt::format("There are {} more such gaps.", format_count(reasons.others)));
  }
  return all;
}

}  // namespace crossjack::alerts
