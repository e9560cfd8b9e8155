#include "analysis/live/live.h"
#include "analysis/report/job_report.h"
#include "analysis/report/join.h"
#include "analysis/usage/facts.h"
#include "base/codec/compression.h"
#include "collect/tracker/journal.h"
#include "harness.h"
#include "model/accumulate.h"
#include "model/json/live_json.h"
#include "model/wire/facts_codec.h"
#include "model/wire/message.h"
#include "model/wire/run_codec.h"
#include "model/wire/usage_codec.h"
#include "output/json/alerts_json.h"
#include "output/json/node_json.h"
#include "output/json/portal_json.h"
#include "output/json/report_json.h"
#include "output/text/live_text.h"
#include "output/text/roofline_view.h"

namespace crossjack::fuzz {
namespace {

// Of plain_run on one of its nodes.
NodeUsage plain_usage() {
  const Timestamp start = plain_run().submitted_at;
  NodeUsage usage{.key = {"lab", "n1", "7"},
                  .raw_id = "7",
                  .started_at = start,
                  .sampled_at = start + hour,
                  .clock_offset = 1};
  usage.gpus = {{.gpu = {"GPU-a", "A100", "", 0, 0},
                 .evidence = evidence::cgroup,
                 .last_busy_at = start + minute,
                 .measured_since = start}};
  for (int step = 0; step <= 8; ++step) {
    const Timestamp now = start + step * hour / 8;
    Sample sample;
    sample.reading["cpu_seconds"] = sample.reading["energy_joules"] = now - start;
    sample.reading["memory_used_bytes"] = sample.reading["read_bytes"] = step * gibibyte;
    sample.reading["cpus"] = sample.reading["threads_running"] = 4;
    accumulate(usage.tally, &usage.timelines, sample, {now, 0, start});
    for (const Metric metric :
         {Metric("gpu_utilization"), Metric("gpu_fp64_activity"), Metric("gpu_memory_activity")})
      if (step > 0) record_span(usage.gpus[0].tally, usage.timelines, metric, {now - hour / 8, now}, 0.1);
  }
  usage.tally.programs = {{"fit", hour, gibibyte}};
  usage.steps = {{.name = "batch",
                  .started_at = start,
                  .ended_at = start + hour,
                  .processes = {{9, "fit", "R", 1, 1, gibibyte}}}};
  return usage;
}

LiveView live_view_with(const NodeUsage& usage) {
  const Run run = plain_run();
  LiveJob job = live_job_of(
      &run, {live_node_of(usage, 30, true)}, [](const std::string&) { return Heard{}; }, run.recorded_at);
  return live_view_of({job}, true, {}, run.recorded_at);
}

void use_usage(const NodeUsage& usage, std::size_t choice) {
  NodeUsage earlier = plain_usage();
  extend(earlier.timelines, earlier, usage);
  if (choice % 10 == 9) views::live_text(live_view_with(usage), {});
  use_runs({plain_run()}, choice, {usage});
}

// Few changes to compressed data would get past its checksum.
void usage_copy(std::string_view input) {
  use_usage(wire::decode_copy(wire::compress(input)), std::hash<std::string_view>()(input));
}

void message(std::string_view input) {
  const wire::Message decoded = wire::decode_message(input);
  for (const std::string& summary : decoded.summaries) wire::decode_summary(summary);
  for (const std::string& copy : decoded.copies) wire::decode_copy(copy);
}

std::string message_seed() {
  return wire::encode_message({.status = {.nodes = {"n1"}, .watched = {{1, 2}}},
                               .summaries = {wire::encode_summary(plain_usage())},
                               .copies = {wire::encode_copy(plain_usage())}});
}

void journal(std::string_view input) {
  scratch_file("journal", input);
  const auto save = [](const NodeUsage& usage) { wire::encode_copy(usage); };
  std::ranges::for_each(Journal(scratch_directory()).load(save).running, save);
}

void run_record(std::string_view input) {
  use_runs({wire::decode_run(input)}, std::hash<std::string_view>()(input));
}

std::string run_seed() {
  Run run = plain_run();
  run.cpu_seconds = hour;
  run.submission.options["ntasks"] = "2";
  run.steps = {{.name = "0",
                .started_at = run.started_at,
                .ended_at = run.ended_at,
                .tasks = 2,
                .largest_task_bytes = gibibyte}};
  return wire::encode_run(run);
}

void facts_page(std::string_view input) {
  alerts::Ledger ledger;
  wire::decode_facts_page(input, [&](std::string_view origin, std::string_view nodes, const JobFacts& job) {
    ledger.add(ledger.batch_of(wire::decode_origin(origin)), job, nodes);
  });
  run_alerts(ledger);
}

std::string facts_seed() {
  const Run run = plain_run();
  const JobstatsSummary summary{
      {{"n1", {4, 1.5, mebibyte, 32 * gibibyte, {{"0", {0, 1, 2}}}}}, {"n2", {4, 0, 0, 32 * gibibyte}}}};
  std::string page;
  wire::append_facts(
      page, wire::encode_facts(alerts::origin_of(run), run.node_list, alerts::facts_from(run, &summary)));
  wire::append_next_end(page, 2e9);
  return page;
}

void report_answer(std::string_view input) { show_report(views::report_from_json(input), input.size()); }

std::string report_seed() {
  JobPart part{{plain_run()}};
  attach_usages(part, {plain_usage()}, 2e9);
  return views::report_json(report_job({"7", {part}, 2e9}), views::Detail::page);
}

void live_answer(std::string_view input) {
  may_refuse([&] { views::live_node_from_json(input); });
  views::live_text(views::live_view_from_json(input), {.rows = input.size() % 40});
}

void other_answers(std::string_view input) {
  views::error_from_json(input);
  views::time_from_json(input);
  views::roofs_from_json(input);
  may_refuse([&] { views::page_from_json(input); });
  may_refuse([&] { views::health_from_json(input); });
  may_refuse([&] { views::agents_from_json(input); });
  may_refuse([&] { views::link_from_json(input); });
  views::saved_alerts_json(input, 0, std::nullopt, 0);
}

}  // namespace

std::vector<Target> wire_targets() {
  return {{"usage", usage_copy, [] { return wire::expand(wire::encode_copy(plain_usage())); }},
          {"message", message, message_seed},
          {"journal", journal},
          {"run", run_record, run_seed},
          {"facts", facts_page, facts_seed},
          {"report-json", report_answer, report_seed},
          {"live-json", live_answer, [] { return views::live_view_json(live_view_with(plain_usage())); }},
          {"other-json", other_answers}};
}

}  // namespace crossjack::fuzz
