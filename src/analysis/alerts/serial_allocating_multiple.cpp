#include <fmt/core.h>

#include "analysis/alerts/measures.h"
#include "model/job_id.h"

namespace crossjack::alerts {
namespace {

double spare_core_hours(const JobFacts& job) { return (job.cores - 1) * job.hours(); }

std::vector<Offence> judge_serial_jobs(const Case& given) {
  const Entry& entry = given.entry;
  const double lowest = entry.number("lower_ratio");
  const bool without_arrays = entry.is_on("ignore_job_arrays");
  auto offences = listed_above(given.by_user([&](const JobFacts& job) {
    if (job.nodes != 1 || job.cores < 2 || !(job.cpu_seconds < 2 * job.elapsed)) return false;
    const double busy_cores = cpu_percent(job) / rounded(100.0 / job.cores, 1);
    return busy_cores > lowest && busy_cores <= 1 && (!without_arrays || !is_task_id(job.id.view()));
  }),
                               entry, "cpu_hours_threshold");
  for (std::size_t place = 0; place < offences.size(); ++place) {
    Offence& offence = offences[place];
    offence.listed = offence.due = offence.due && is_among_top(place, entry);
    offence.summary = {{"rank", "Rank", count(place + 1)},
                       {"cpu_hours_wasted", "CPU-Hours-Wasted", rounded(offence.wasted)},
                       {"mean_cores", "AvgCores", rounded(mean_of(offence.jobs, &JobFacts::cores), 1)},
                       first_ids(offence.jobs, entry, /*as_text=*/true)};
  }
  return offences;
}

Row describe_serial_job(const JobFacts& job, const Entry& /*entry*/) {
  return {{"cores", "CPU-Cores", job.cores}, {"cpu_eff_pct", "CPU-Util", cpu_percent(job), "%"}};
}

Advice advise_on_serial_jobs(const Case& given, const Offence& offence, const JobsAlike& alike) {
  Advice advice{{{"CPU-HOURS", plain(rounded(offence.wasted))}}};
  ask_for_fewer_cpus(advice, alike);
  if (const double cores = given.entry.number("cores_per_node"); cores > 0)
    advice.placeholders["NUM-NODES"] = plain(rounded(offence.wasted / cores / (24 * given.days)));
  return advice;
}

}  // namespace

const Rule serial_allocating_multiple{
    .flag = "serial-allocating-multiple",
    .folder = "serial_allocating_multiple",
    .title = "Serial jobs with several cores",
    .help =
        "Users whose one-node jobs held several cores, but kept only between `lower_ratio` and one core busy.",
    .resource = Resource::cpu,
    .keys = {{"lower_ratio", Key::Type::required, unmeasured, 1},
             {"cpu_hours_threshold", Key::Type::required},
             {.name = "num_top_users", .usual = 5},
             {.name = "max_num_jobid_admin", .usual = 3},
             {"ignore_job_arrays", Key::Type::flag},
             {"cores_per_node"}},
    .report_columns = {Columns::for_user, "Rank,User,CPU-Hours-Wasted,AvgCores,Jobs,JobIDs"},
    .mail_columns = "JobID,Name,Partition,CPU-Cores,CPU-Util,Hours",
    .log_columns = {Columns::for_each_job, "JobID,Partition,CPU-Cores,CPU-Util,Hours"},
    .charted = "cpu_hours_wasted",
    .judge = judge_serial_jobs,
    .waste_of = spare_core_hours,
    .describe = describe_serial_job,
    .advise = advise_on_serial_jobs,
    .first_limits = [](const NodeShape& node) -> std::optional<Rule::Numbers> {
      if (node.gpus > 0) return std::nullopt;
      return Rule::Numbers{{"lower_ratio", 0.85}, {"cpu_hours_threshold", 100}};
    },
    .letter = R"(In the last <DAYS> days, jobs of yours on <CLUSTER> seem to have used only one of their
cores, which left <CPU-HOURS> core-hours idle. Here are <CASE>:

<TABLE>

A program is faster with more cores only if it has threads or uses MPI.)"};

}  // namespace crossjack::alerts
