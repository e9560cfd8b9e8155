#include <fmt/core.h>

#include "analysis/alerts/measures.h"

namespace crossjack::alerts {
namespace {

double idle_gpu_hours(const JobFacts& job) { return job.idle_gpus * job.hours(); }

std::vector<Offence> judge_idle_gpus(const Case& given) {
  auto offences = given.by_user([](const JobFacts& job) { return job.idle_gpus > 0; });
  rank_by(offences, &Offence::wasted);
  double rank = 0;
  for (Offence& offence : offences) {
    offence.due = offence.wasted >= given.entry.number("gpu_hours_threshold_user");
    // Nobody is mailed without being in the report.
    offence.listed = offence.due || offence.wasted >= given.entry.number("gpu_hours_threshold_admin");
    offence.summary = {{"rank", "Rank", ++rank},
                       {"gpu_hours_at_zero", "GPU-Hours-At-0%", rounded(offence.wasted)},
                       first_ids(offence.jobs, given.entry)};
  }
  return offences;
}

Row describe_idle_gpus(const JobFacts& job, const Entry& /*entry*/) {
  return {{"gpus_unused", "GPUs-Unused", job.idle_gpus},
          {"gpu_hours_at_zero", "GPU-Hours-At-0%", brief(idle_gpu_hours(job))}};
}

Advice advise_on_idle_gpus(const Case& /*given*/, const Offence& offence, const JobsAlike& alike) {
  const double busy = highest_of(
      alike.jobs, [](const JobFacts& job) { return std::ceil((job.gpus - job.idle_gpus) / job.nodes); });
  Advice advice{{{"GPU-HOURS", plain(rounded(offence.wasted))}}};
  if (busy == 0) {
    advice.remark =
        fmt::format("Drop the {} line, or use a build with GPU support.", alike.largest.terms().gpu_option);
  } else if (busy * alike.worst().nodes < alike.worst().gpus) {
    advice.request.gpus = busy;
  }
  return advice;
}

}  // namespace

const Rule zero_util_gpu_hours{
    .flag = "zero-util-gpu-hours",
    .folder = "zero_util_gpu_hours",
    .title = "GPUs that did nothing",
    .help = "Users whose jobs held GPUs at 0% utilization for many GPU-hours (`gpu_hours_threshold_admin`).",
    .resource = Resource::gpu,
    .keys = {{"gpu_hours_threshold_user", Key::Type::required},
             {"gpu_hours_threshold_admin", Key::Type::required},
             {.name = "max_num_jobid_admin", .usual = 4},
             {.name = "max_num_jobid", .type = Key::Type::ignored, .other = "max_num_jobid_admin"}},
    .report_columns = {Columns::for_user, "Rank,User,GPU-Hours-At-0%,Jobs,JobIDs"},
    .mail_columns = "JobID,Name,GPUs,GPUs-Unused,GPU-Hours-At-0%",
    .log_columns = {Columns::for_each_job, "JobID,Partition,GPUs,GPUs-Unused,GPU-Hours-At-0%"},
    .charted = "gpu_hours_at_zero",
    .judge = judge_idle_gpus,
    .waste_of = idle_gpu_hours,
    .describe = describe_idle_gpus,
    .advise = advise_on_idle_gpus,
    .first_limits = [](const NodeShape& /*node*/) -> std::optional<Rule::Numbers> {
      return Rule::Numbers{{"gpu_hours_threshold_user", 50}, {"gpu_hours_threshold_admin", 20}};
    },
    .letter = R"(In the last <DAYS> days, your jobs on <CLUSTER> held GPUs that did nothing for
<GPU-HOURS> GPU-hours in all:

<TABLE>

Most programs use one GPU unless they are told otherwise, and none if they were
built without GPU support.)"};

}  // namespace crossjack::alerts
