#include <fmt/core.h>

#include "analysis/alerts/measures.h"

namespace crossjack::alerts {
namespace {

std::vector<Offence> judge_memory_per_gpu(const Case& given) {
  const double limit = given.entry.number("cpu_mem_per_gpu_limit");
  const double good_enough = given.entry.number("mem_eff_thres");
  return listed_above(given.by_user([&](const JobFacts& job) {
    return job.state != JobState::out_of_memory && allocated_gb(job) / job.gpus > limit &&
           used_gb(job) / allocated_gb(job) < good_enough;
  }),
                      given.entry, "gpu_hours_threshold");
}

Row describe_memory_per_gpu(const JobFacts& job, const Entry& entry) {
  return {{"mem_eff_pct", "Mem-Eff", rounded(100 * (used_gb(job) / allocated_gb(job))), "%"},
          {"mem_gb", "CPU-Mem", allocated_gb(job), " GB"},
          {"mem_per_gpu_gb", "CPU-Mem-per-GPU", rounded(allocated_gb(job) / job.gpus, 1), " GB"},
          {"target_gb", "Target", entry.number("cpu_mem_per_gpu_target"), " GB"}};
}

Advice advise_on_memory_per_gpu(const Case& given, const Offence& /*offence*/, const JobsAlike& alike) {
  const JobFacts& worst = alike.worst();
  Advice advice{{{"MEM-PER-GPU", plain(std::max(8.0, rounded(1.2 * used_gb(worst) / worst.gpus)))}}};
  ask_for_less_memory(advice, alike);
  add_settings(advice.placeholders, given.entry,
               {{"TARGET", "cpu_mem_per_gpu_target"},
                {"CORES", "cores_per_node"},
                {"MEMORY", "cpu_mem_per_node"},
                {"GPUS", "gpus_per_node"}});
  return advice;
}

}  // namespace

const Rule too_much_cpu_mem_per_gpu{
    .flag = "too-much-cpu-mem-per-gpu",
    .folder = "too_much_cpu_mem_per_gpu",
    .title = "Too much main memory for each GPU",
    .help = "Jobs that held more main memory for each GPU than `cpu_mem_per_gpu_limit`.",
    .resource = Resource::gpu,
    .keys = {{"cpu_mem_per_gpu_limit", Key::Type::required},
             {"cpu_mem_per_gpu_target", Key::Type::required},
             {.name = "mem_eff_thres", .usual = 1, .most = 1},
             {.name = "gpu_hours_threshold", .usual = 0},
             {"cores_per_node"},
             {"gpus_per_node"},
             {"cpu_mem_per_node"}},
    .report_columns = {Columns::for_each_job,
                       "JobID,User,Hours,Mem-Eff,CPU-Mem,Partition,GPUs,CPU-Mem-per-GPU,Target"},
    .mail_columns = "JobID,Name,Hours,GPUs,CPU-Mem,CPU-Mem-per-GPU,Mem-Eff",
    .log_columns = {Columns::for_each_job, "JobID,Partition,GPUs,CPU-Mem-per-GPU,Hours"},
    .judge = judge_memory_per_gpu,
    .waste_of = gpu_hours,
    .describe = describe_memory_per_gpu,
    .advise = advise_on_memory_per_gpu,
    .first_limits = [](const NodeShape& node) -> std::optional<Rule::Numbers> {
      if (node.gpus < 2 || node.memory_gb == 0) return std::nullopt;
      const double share = std::floor(node.memory_gb / node.gpus);
      return Rule::Numbers{{"cpu_mem_per_gpu_target", share},
                           {"cpu_mem_per_gpu_limit", 1.25 * share},
                           {"mem_eff_thres", 0.6},
                           {"gpu_hours_threshold", 10}};
    },
    .letter = R"(These jobs of yours on <CLUSTER> asked for more than <TARGET> GB of main memory for each
GPU, and did not use it all:

<TABLE>

When a node's memory is taken, nobody can use its other GPUs.)"};

}  // namespace crossjack::alerts
