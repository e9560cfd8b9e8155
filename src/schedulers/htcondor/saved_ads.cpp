#include "schedulers/htcondor/saved_ads.h"

#include "base/error.h"
#include "base/os/log.h"
#include "base/text.h"
#include "schedulers/htcondor/ad_table.h"
#include "schedulers/htcondor/job_ad.h"

namespace crossjack::condor {
namespace {

constexpr std::size_t most_named_ads = 100;

}  // namespace

void SavedAds::skip(std::size_t line, std::string_view why) {
  if (++skipped_ <= most_named_ads) log("{}, line {}: skipping an ad: {}", source_, line, why);
}

namespace {

enum class AdForm { ads, table, without_use };

struct FoundAds {
  AdForm form = AdForm::ads;
  std::size_t line = 0;
};

std::optional<FoundAds> form_of_ads(std::string_view text, const SavedFile& file) {
  constexpr std::size_t most_title_lines = 50;
  if (AdTable::names_a_job(file.columns)) return FoundAds{AdForm::table};
  if (file.columns.empty() && starts_job_ads(text)) return FoundAds{AdForm::ads};
  for (std::size_t i = 0; i <= most_title_lines && !text.empty(); ++i) {
    const auto line = take_until(text, '\n').substr(0, 1 << 16);
    if (AdTable::is_header(line)) return FoundAds{AdForm::table, i};
    if (is_other_output(line)) return FoundAds{AdForm::without_use, i + 1};
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::size_t> SavedAds::first_line_in(std::string_view start, const SavedFile& file) const {
  const auto found = form_of_ads(start, file);
  return found ? std::optional(found->line) : std::nullopt;
}

void SavedAds::read(std::string_view start, const SavedFile& file, const NextChunk& next) {
  const auto on_ad = [&](const ClassAd& ad, std::size_t line) { take(ad, line); };
  const auto on_problem = [&](std::size_t line, std::string_view why) { skip(line, why); };
  const AdForm form = form_of_ads(start, file).value_or(FoundAds{}).form;
  if (form == AdForm::ads) return feed(AdReader(source_, on_ad, on_problem), start, next);
  if (form == AdForm::table) return feed(AdTable(source_, file.columns, on_ad, on_problem), start, next);
  throw Error("{} is HTCondor's table or log, which lacks the figures of use; save it with -json or -long",
              source_);
}

void SavedAds::take(const ClassAd& ad, std::size_t line) {
  std::vector<Run> records;
  try {
    records = records_in(ad, 0);
  } catch (const Error& error) {
    return skip(line, error.what());
  }
  for (Run& run : records) {
    if (run.cluster.empty()) run.cluster = schedd_;
    if (on_record_) on_record_(file_, run);
  }
  jobs_.take(std::move(records));
}

std::size_t SavedAds::finish() {
  jobs_.finish();
  if (skipped_ > most_named_ads) log("{}: skipped {} more ads", source_, skipped_ - most_named_ads);
  return skipped_;
}

}  // namespace crossjack::condor
