#include "schedulers/htcondor/saved_ads.h"

#include "base/error.h"
#include "base/os/log.h"
#include "schedulers/htcondor/job_ad.h"

namespace crossjack::condor {
namespace {

constexpr std::size_t most_named_ads = 100;

}  // namespace

void SavedAds::skip(std::size_t line, std::string_view why) {
  if (++skipped_ <= most_named_ads) log("{}, line {}: skipping an ad: {}", source_, line, why);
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

void SavedAds::finish() {
  jobs_.finish();
  if (skipped_ > most_named_ads) log("{}: skipped {} more ads", source_, skipped_ - most_named_ads);
}

}  // namespace crossjack::condor
