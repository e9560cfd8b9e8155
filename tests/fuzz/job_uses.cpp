#include <algorithm>

#include "analysis/alerts/first_entries.h"
#include "analysis/alerts/overviews.h"
#include "analysis/alerts/rows.h"
#include "analysis/alerts/waste.h"
#include "analysis/report/job_report.h"
#include "analysis/report/join.h"
#include "analysis/sizing/history.h"
#include "analysis/usage/facts.h"
#include "analysis/usage/job_row.h"
#include "base/hostlist.h"
#include "harness.h"
#include "output/compat/jobstats_form.h"
#include "output/export/gracc_record.h"
#include "output/html/report_html.h"
#include "output/json/report_json.h"
#include "output/mail/letter.h"
#include "output/text/alert_tables.h"
#include "output/text/job_columns.h"
#include "output/text/job_list_text.h"
#include "output/text/report_text.h"
#include "programs/common/flags/rule_settings.h"
#include "programs/wrap/report_attributes.h"
#include "schedulers/slurm/dialect.h"
#include "sources/jobstats/js1.h"

namespace crossjack::fuzz {
namespace {

[[maybe_unused]] const bool has_rule_settings = (add_rule_settings(), true);

void must_be_safe(std::string_view text) {
  must(text.find_first_of(std::string_view("\x1b\r\0", 3)) == std::string_view::npos,
       "no view passes on a control character");
}

// A report takes time for each node. That is no fault, but the fuzzer would spend all of its own on it.
bool has_many_nodes(const Run& run) {
  const auto is_long = [](const std::string& list) {
    return list.find('[') != std::string::npos &&
           expand_hostlist(list).value_or(std::vector<std::string>()).size() > 64;
  };
  return is_long(run.node_list) || std::ranges::any_of(run.steps, is_long, &StepRecord::node_list);
}

void use_last_run(const Job& job, const Report& report, std::size_t choice) {
  const MeasuredRun& last = job.parts.back().back();
  const Run& run = last.record;
  if (choice == 0) amounts_by_day(job_row_of(report, job.parts.back(), {}, job.now));
  if (choice == 1 && run.started_at && run.ended_at)
    views::gracc_record(views::usage_document(run, report, true), {});
  if (choice != 2) return;
  const JobstatsSummary* summary = last.summary ? &*last.summary : nullptr;
  alerts::Ledger ledger;
  for (const JobFacts& facts : {alerts::facts_from(run, summary), alerts::facts_from(run, report, summary)})
    ledger.add(ledger.batch_of(alerts::origin_of(run)), facts, run.node_list);
  run_alerts(ledger);
}

}  // namespace

Run plain_run() {
  constexpr Timestamp start = 1'800'000'000;
  return {.scheduler = &slurm::dialect,
          .cluster = "lab",
          .id = "7",
          .raw_id = "7",
          .name = "fit",
          .user = "ann",
          .partition = "gpu",
          .state = JobState::completed,
          .submitted_at = start,
          .started_at = start,
          .ended_at = start + hour,
          .recorded_at = start + hour,
          .elapsed_seconds = hour,
          .time_limit_seconds = day,
          .node_list = "n[1-2]",
          .cpus = 8,
          .memory_bytes = 64 * gibibyte,
          .gpus = 2,
          .nodes = 2};
}

void show_report(const Report& report, std::size_t choice) {
  switch (choice % 6) {
    case 0:
      must_accept([&] { return views::report_from_json(views::report_json(report)); });
      return must_be_safe(views::report_json(report, views::Detail::page));
    case 1:
      return must_be_safe(views::report_html(report));
    case 2:
      must_be_safe(views::csv_row(report));
      return must_be_safe(views::job_list_text({&report, 1}, totals_of({report}, {}), false));
    case 3:
      chirp::chirp_attributes(report, true);
      advise_from_history(report, Runs(5, &report), {});
      if (!report.parts.empty()) advise_from_array(report, {});
      return may_refuse([&] { return JobstatsForm(report, false).json(); });
    default:
      return must_be_safe(views::report_text(report, {.all = choice % 6 == 4}));
  }
}

void use_runs(std::vector<Run> runs, std::size_t choice, const std::vector<NodeUsage>& usages) {
  std::erase_if(runs, has_many_nodes);
  if (runs.empty()) return;
  const Run& asked = runs[choice % runs.size()];
  const std::string id = asked.dag.empty() ? asked.group_id() : asked.dag;
  const Timestamp now = asked.recorded_at;
  auto job = select_job(std::move(runs), id, now);
  if (!job) return;
  must(!job->parts.empty(), "a job has parts");
  for (JobPart& part : job->parts) {
    attach_usages(part, usages, now);
    for (MeasuredRun& run : part) {
      may_refuse([&] { run.summary = jobstats::decode(run.record.admin_comment); });
      for (const NodeUsage& usage : run.usages) run.watches[usage.key.node].spans.add({0, now});
    }
  }
  const Report report = report_job(*job);
  if (choice % 9 < 6) return show_report(report, choice % 9);
  if (job->parts.size() == 1) use_last_run(*job, report, choice % 9 - 6);
}

void run_alerts(alerts::Ledger& ledger) {
  using namespace alerts;
  constexpr Span period{1'700'000'000, 1'900'000'000};
  ledger.drop_repeats();
  AdminReport report{.period = period, .tables = waste_summary(ledger, {}, period, WasteOrder::core_hours)};
  report.days = daily_use(ledger, {period.from, 1'800'000'000, period.to});
  for (const alerts::Overview& overview : all_overviews())
    std::ranges::move(overview.make(ledger, period.to), std::back_inserter(report.tables));
  for (const Entry& entry : first_entries(ledger, all_rules())) {
    const Case given{ledger, entry};
    for (const Offence& offence : entry.rule->judge(given)) {
      if (!offence.listed) continue;
      report.tables.push_back({.rows = rows_of(offence, entry, entry.rule->report_columns)});
      if (offence.due) views::placeholders_of(letter_of(given, offence));
    }
  }
  must_be_safe(views::admin_text(report, false));
  ledger.clip_to(period);
}

}  // namespace crossjack::fuzz
