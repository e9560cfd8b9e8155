#include <fmt/core.h>

#include "analysis/alerts/measures.h"

namespace crossjack::alerts {
namespace {

std::vector<Offence> judge_cores_per_gpu(const Case& given) {
  const double limit = given.entry.number("cores_per_gpu_limit");
  const double busiest = given.entry.number("cpu_eff_threshold");
  return listed_above(given.by_user([&](const JobFacts& job) {
    return job.cores > limit * job.gpus && cpu_percent(job) <= busiest;
  }),
                      given.entry, "gpu_hours_threshold");
}

Row describe_cores_per_gpu(const JobFacts& job, const Entry& entry) {
  return {{"cpu_eff_pct", "CPU-Eff", brief(cpu_percent(job)), "%"},
          {"cores_per_gpu", "Cores-per-GPU", rounded(double{job.cores} / job.gpus, 1)},
          {"target", "Target", entry.number("cores_per_gpu_target")}};
}

Advice advise_on_cores_per_gpu(const Case& given, const Offence& /*offence*/, const JobsAlike& alike) {
  const double target = std::max(1.0, std::floor(given.entry.number("cores_per_gpu_target")));
  // It is asked for by the GPU, which suits any number of tasks. The site's target stands even for jobs that
  // could keep more CPUs busy.
  const double gpus = alike.worst().gpus;
  Advice advice{.request = {.cpus_per_gpu = target}};
  if (const auto request = findings::cpus_within_share(alike.sizing(), target * gpus))
    lower_to(advice.request.cpus_per_gpu, std::ceil(request->cpus().value_or(1) / gpus));
  add_settings(advice.placeholders, given.entry,
               {{"TARGET", "cores_per_gpu_target"}, {"CORES", "cores_per_node"}, {"GPUS", "gpus_per_node"}});
  return advice;
}

}  // namespace

const Rule too_many_cores_per_gpu{
    .flag = "too-many-cores-per-gpu",
    .folder = "too_many_cores_per_gpu",
    .title = "Too many cores for each GPU",
    .help = "Jobs that held more cores for each GPU than `cores_per_gpu_limit`.",
    .resource = Resource::gpu,
    .keys = {{"cores_per_gpu_limit", Key::Type::required},
             {"cores_per_gpu_target", Key::Type::required},
             {.name = "cpu_eff_threshold", .usual = 100, .most = 100},
             {.name = "gpu_hours_threshold", .usual = 0},
             {"cores_per_node"},
             {"gpus_per_node"}},
    .report_columns = {Columns::for_each_job,
                       "JobID,User,Partition,Hours,CPU-Eff,Cores,GPUs,Cores-per-GPU,Target"},
    .mail_columns = "JobID,Name,Hours,Cores,GPUs,Cores-per-GPU,CPU-Eff",
    .log_columns = {Columns::for_each_job, "JobID,Partition,Cores,GPUs,Cores-per-GPU,Hours"},
    .judge = judge_cores_per_gpu,
    .waste_of = gpu_hours,
    .describe = describe_cores_per_gpu,
    .advise = advise_on_cores_per_gpu,
    .first_limits = [](const NodeShape& node) -> std::optional<Rule::Numbers> {
      if (node.gpus < 2 || node.cores < node.gpus) return std::nullopt;
      const double share = std::floor(node.cores / node.gpus);
      return Rule::Numbers{{"cores_per_gpu_target", share},
                           {"cores_per_gpu_limit", 1.5 * share},
                           {"cpu_eff_threshold", 60},
                           {"gpu_hours_threshold", 10}};
    },
    .letter = R"(These jobs of yours on <CLUSTER> asked for more than <TARGET> cores for each GPU:

<TABLE>

When a node's cores are taken, nobody can use its other GPUs.)"};

}  // namespace crossjack::alerts
