#include "output/compat/jobstats_form.h"

#include "sources/jobstats/js1.h"

namespace crossjack {

JobstatsForm::JobstatsForm(const Report& run, bool afresh)
    : summary_(summary_of(run)), elapsed_(run.elapsed_seconds.value_or(0)) {
  const jobstats::Totals totals{elapsed_, run.gpu.allocated.value_or(0)};
  if (run.jobstats_comment.empty() || (afresh && has_data())) {
    compact_json_ = jobstats::compact_json(summary_, totals);
    return;
  }
  summary_ = jobstats::decode(run.jobstats_comment).value_or(JobstatsSummary{});
  compact_json_ = jobstats::compact_json(run.jobstats_comment, totals);
}

std::string JobstatsForm::json() const { return jobstats::indented(compact_json_); }

std::string JobstatsForm::payload() const {
  constexpr Seconds two_sampling_periods = 60;
  if (!has_data()) return elapsed_ < two_sampling_periods ? "Short" : "None";
  return jobstats::encode(compact_json_);
}

}  // namespace crossjack
