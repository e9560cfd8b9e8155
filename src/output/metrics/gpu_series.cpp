#include "output/metrics/gpu_series.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace crossjack::views {
namespace {

std::string number_label(Figure number) { return number ? fmt::format("{:.0f}", *number) : ""; }

std::string card_labels(const HeldGpu& held, const GpuPlace& place) {
  return labels({{"cluster", place.cluster}, {"node", place.node}, {"uuid", held.gpu.uuid}});
}

}  // namespace

void add_gpu_series(Exposition& page, const std::vector<HeldGpu>& gpus, const GpuPlace& place) {
  page.family("crossjack_gpu_info", "A card or MIG slice");
  for (const HeldGpu& held : gpus)
    page.sample(fmt::format("{},{}", card_labels(held, place),
                            labels({{"model", held.gpu.model},
                                    {"slice", held.gpu.slice},
                                    {"minor", number_label(held.gpu.minor)},
                                    {"source", held.source}})),
                1);
  page.family("crossjack_gpu_jobs", "The jobs that hold it");
  for (const HeldGpu& held : gpus)
    page.sample(card_labels(held, place), static_cast<double>(held.holders.size()));
  for (const Metric metric : all_metrics) {
    if (metric->scope != Scope::gpu) continue;
    page.family(exported_name(metric), metric->help);
    for (const HeldGpu& held : gpus) page.sample(card_labels(held, place), held.reading[metric]);
  }
}

void add_job_gpu_series(Exposition& page, const std::vector<HeldGpu>& gpus, const GpuPlace& place) {
  for (const Metric metric : {Metric("gpu_utilization"), Metric("gpu_memory_used_bytes")}) {
    page.family(fmt::format("crossjack_job_{}", metric->name), metric->help);
    for (const HeldGpu& held : gpus)
      for (const HeldGpu::Holder& job : held.holders)
        page.sample(labels({{"cluster", place.cluster},
                            {"node", job.node},
                            {"jobid", job.id},
                            {"user", place.user_of(job.uid)},
                            {"uuid", held.gpu.uuid}}),
                    metric == Metric("gpu_utilization") ? held.reading[metric] : job.memory_used_bytes);
  }
}

// Jobstats picks a job's series by their `jobid`, or joins them to nvidia_gpu_jobId; both work.
void add_jobstats_gpu_series(Exposition& page, const std::vector<HeldGpu>& gpus, const GpuPlace& place) {
  using Holder = HeldGpu::Holder;
  const auto add = [&](std::string_view name, std::string_view help, const auto& value) {
    page.family(fmt::format("nvidia_gpu_{}", name), help);
    for (const HeldGpu& held : gpus) {
      const GpuIdentity& gpu = held.gpu;
      const std::vector<Holder> nobody{
          {std::string(place.node), "", std::nullopt, "", held.reading["gpu_memory_used_bytes"]}};
      for (const Holder& job : held.holders.empty() ? nobody : held.holders)
        page.sample(labels({{"cluster", place.cluster},
                            {"node", job.node},
                            {"ordinal", number_label(gpu.index)},
                            {"minor_number", number_label(gpu.minor)},
                            {"uuid", gpu.uuid},
                            {"name", gpu.model},
                            {"GPU_I_ID", number_label(gpu.instance)},
                            {"jobid", job.id},
                            {"userid", number_label(job.uid)}}),
                    value(held, job));
    }
  };
  struct Scaled {
    std::string_view name;
    Metric metric;
    double factor;
  };
  for (const Scaled& each : {Scaled{"duty_cycle", "gpu_utilization", 100},
                             Scaled{"graphics_util_percent", "gpu_engine_activity", 1},
                             Scaled{"memory_total_bytes", "gpu_memory_total_bytes", 1},
                             Scaled{"power_usage_milliwatts", "gpu_power_watts", 1000},
                             Scaled{"temperature_celsius", "gpu_temperature_celsius", 1}})
    add(each.name, each.metric->help,
        [&](const HeldGpu& held, const Holder&) { return product(held.reading[each.metric], each.factor); });
  add("memory_used_bytes", "GPU memory in use",
      [](const HeldGpu&, const Holder& job) { return job.memory_used_bytes; });
  add("jobId", "The job that holds it",
      [](const HeldGpu&, const Holder& job) { return to_number<double>(job.id); });
  add("jobUid", "That job's owner", [](const HeldGpu&, const Holder& job) { return Figure(job.uid); });
  page.family("nvidia_gpu_num_devices", "Cards and MIG slices");
  if (!gpus.empty())
    page.sample(labels({{"cluster", place.cluster}, {"node", place.node}}), static_cast<double>(gpus.size()));
}

}  // namespace crossjack::views
