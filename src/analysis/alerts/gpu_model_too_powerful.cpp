#include <fmt/core.h>

#include "analysis/alerts/measures.h"

namespace crossjack::alerts {
namespace {

double fullest_gpu_gb(const JobFacts& job) { return rounded(job.fullest_gpu_bytes / gibibyte, 1); }

std::vector<Offence> judge_gpu_model(const Case& given) {
  const Entry& entry = given.entry;
  const auto ceiling = [&](std::string_view key) { return entry.has(key) ? entry.number(key) : 1e18; };
  const double busiest = entry.number("gpu_util_threshold") + 1e-9;
  const double gpus = ceiling("num_gpus");
  const double cores = ceiling("num_cores_per_gpu");
  const double gpu_memory = ceiling("gpu_mem_usage_max");
  const double memory = ceiling("cpu_mem_usage_per_gpu");
  auto offences = listed_above(given.by_user([&](const JobFacts& job) {
    return job.state != JobState::out_of_memory && job.gpu_percent > 0 && job.gpu_percent <= busiest &&
           job.gpus <= gpus && job.cores <= cores * job.gpus && fullest_gpu_gb(job) <= gpu_memory &&
           used_gb(job) / job.gpus <= memory;
  }),
                               entry, "gpu_hours_threshold");
  for (Offence& offence : offences)
    offence.summary = {{"gpu_hours", "GPU-Hours", brief(offence.wasted)}, first_ids(offence.jobs, entry)};
  return offences;
}

Row describe_gpu_model(const JobFacts& job, const Entry& /*entry*/) {
  return {{"gpu_eff_pct", "GPU-Util", brief(job.gpu_percent, 1), "%"},
          {"gpu_mem_used_gb", "GPU-Mem-Used-Max", rounded(fullest_gpu_gb(job)), " GB"},
          {"mem_used_per_gpu_gb", "CPU-Mem-Used/GPU ", rounded(used_gb(job) / job.gpus), " GB"}};
}

Advice advise_on_gpu_model(const Case& given, const Offence& /*offence*/, const JobsAlike& alike) {
  const double needed =
      std::ceil(highest_of(alike.jobs, fullest_gpu_gb) * given.limits[findings::limit::memory_headroom]);
  Advice advice;
  if (rounded(highest_of(alike.jobs, &JobFacts::gpu_percent), 1) <=
          given.entry.number("gpu_util_threshold") &&
      highest_of(alike.jobs, &JobFacts::gpu_memory_percent) * given.limits[findings::limit::memory_headroom] <
          100)
    advice.remark = fmt::format("Ask for a smaller GPU or a slice of one; {} GB of memory is enough.",
                                plain(std::max(1.0, needed)));
  add_settings(advice.placeholders, given.entry,
               {{"TARGET", "gpu_util_target"},
                {"GPU-UTIL", "gpu_util_threshold"},
                {"NUM-GPUS", "num_gpus"},
                {"CORES-PER-GPU", "num_cores_per_gpu"},
                {"GPU-MEM", "gpu_mem_usage_max"},
                {"CPU-MEM", "cpu_mem_usage_per_gpu"}});
  return advice;
}

}  // namespace

const Rule gpu_model_too_powerful{
    .flag = "gpu-model-too-powerful",
    .folder = "gpu_model_too_powerful",
    .title = "Jobs that a smaller GPU would do for",
    .help =
        "Users whose jobs used their GPUs, but kept them at most `gpu_util_threshold` percent busy, so that a smaller GPU would do.",
    .resource = Resource::gpu,
    .keys = {{"gpu_util_threshold", Key::Type::required, unmeasured, 100},
             {.name = "gpu_hours_threshold", .usual = 0},
             {.name = "gpu_util_target", .usual = 50, .most = 100},
             {.name = "max_num_jobid_admin", .usual = 3},
             {"num_gpus"},
             {"num_cores_per_gpu"},
             {"gpu_mem_usage_max"},
             {"cpu_mem_usage_per_gpu"},
             {.name = "num_cores_threshold", .type = Key::Type::ignored, .other = "num_cores_per_gpu"},
             {.name = "gpu_mem_threshold", .type = Key::Type::ignored, .other = "gpu_mem_usage_max"},
             {.name = "cpu_mem_threshold", .type = Key::Type::ignored, .other = "cpu_mem_usage_per_gpu"}},
    .report_columns = {Columns::for_user, "User,GPU-Hours,Jobs,JobIDs"},
    .mail_columns = "JobID,Name,Cores,GPUs,GPU-Util,GPU-Mem-Used-Max,Hours",
    .log_columns = {Columns::for_each_job,
                    "JobID,Partition,GPU-Util,GPU-Mem-Used-Max,CPU-Mem-Used/GPU ,Hours"},
    .charted = "gpu_hours",
    .judge = judge_gpu_model,
    .waste_of = gpu_hours,
    .describe = describe_gpu_model,
    .advise = advise_on_gpu_model,
    .first_limits = [](const NodeShape& /*node*/) -> std::optional<Rule::Numbers> {
      return Rule::Numbers{{"gpu_util_threshold", 15},
                           {"num_gpus", 1},
                           {"gpu_mem_usage_max", 10},
                           {"gpu_hours_threshold", 24}};
    },
    .letter = R"(These jobs of yours on <CLUSTER> kept their GPUs at most <GPU-UTIL>% busy:

<TABLE>

They would probably run as well on a smaller GPU, and wait less for it.)"};

}  // namespace crossjack::alerts
