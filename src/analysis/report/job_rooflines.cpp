#include "analysis/report/job_rooflines.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "analysis/report/roofline.h"

namespace crossjack {
namespace {

constexpr std::array<std::string_view, 4> gpu_pipes{"fp64", "fp32", "fp16", "tensor"};

struct RatedGpu {
  std::string_view model;        // A part of the driver's name for it.
  std::array<double, 4> tflops;  // For each pipe; the tensor cores' for dense FP16. Zero if it is not rated.
  double gigabytes_per_second;
};

// NVIDIA's rated figures. The first that fits is taken.
constexpr auto rated_gpus = std::to_array<RatedGpu>({
    {"V100-SXM2", {7.8, 15.7, 31.4, 125}, 900},
    {"V100-PCIE", {7, 14, 28, 112}, 900},
    {"A100-SXM4-80GB", {9.7, 19.5, 78, 312}, 2039},
    {"A100 80GB PCIe", {9.7, 19.5, 78, 312}, 1935},
    {"A100-SXM4-40GB", {9.7, 19.5, 78, 312}, 1555},
    {"A100-PCIE-40GB", {9.7, 19.5, 78, 312}, 1555},
    {"NVIDIA A30", {5.2, 10.3, 0, 165}, 933},
    {"NVIDIA A40", {0, 37.4, 0, 149.7}, 696},
    {"NVIDIA L40S", {0, 91.6, 0, 362}, 864},
    {"H100 80GB HBM3", {34, 67, 134, 989}, 3350},
    {"H100 PCIe", {26, 51, 102, 756}, 2000},
    {"H100 NVL", {30, 60, 120, 835}, 3900},
    {"NVIDIA H200 NVL", {30, 60, 120, 835}, 4800},
    {"NVIDIA H200", {34, 67, 134, 989}, 4800},
});

RooflinePoint job_point(const Report& run, const NodeRates& rates) {
  return {.name = run.name.empty() ? run.id : run.name,
          .kind = "job",
          .flops = product(rates.flops_per_second, run.elapsed_seconds),
          .bytes = product(rates.bytes_per_second, run.elapsed_seconds),
          .seconds = run.elapsed_seconds,
          .peak_flops_per_second = rates.peak_flops_per_second,
          .peak_bytes_per_second = rates.peak_bytes_per_second};
}

Roofline roofline_of_nodes(const Report& run, const NodeRates& rates) {
  Roofline roofline{
      .subject = "cpu", .machine = "One of its nodes", .method = "ldms", .points = {job_point(run, rates)}};
  if (rates.peak_flops_per_second)
    roofline.roofs.push_back({"peak", roof_kind::compute, {}, *rates.peak_flops_per_second});
  if (rates.peak_bytes_per_second)
    roofline.roofs.push_back({"memory", roof_kind::bandwidth, {}, *rates.peak_bytes_per_second});
  roofline.notes = {fmt::format("A node did {} and drew {}, on average.",
                                format_flops(rates.flops_per_second),
                                format_bandwidth(rates.bytes_per_second))};
  if (rates.coverage < 1)
    roofline.notes.push_back(fmt::format("LDMS has {} of its nodes.", format_percent(rates.coverage)));
  return roofline;
}

std::optional<Roofline> roofline_of_gpus(const Report& run) {
  const GpuUse& gpu = run.gpu;
  if (gpu.cards.empty() || gpu.shared || !gpu.activity.contains("memory_activity")) return std::nullopt;
  const std::string& model = gpu.cards.front().model;
  const auto* const rated = std::ranges::find_if(
      rated_gpus, [&](const RatedGpu& each) { return model.find(each.model) != std::string::npos; });
  if (rated == rated_gpus.end() || std::ranges::any_of(gpu.cards, [&](const GpuCard& card) {
        return !card.slice.empty() || card.model != model;
      }))
    return std::nullopt;

  const double bandwidth = rated->gigabytes_per_second * 1e9;
  Roofline roofline{.subject = "gpu", .machine = model, .method = "gpu-activity", .derived = true};
  double busiest = 0;
  std::size_t pipe = 0;
  for (std::size_t i = 0; i < gpu_pipes.size(); ++i) {
    const auto activity = gpu.activity.find(fmt::format("{}_activity", gpu_pipes[i]));
    if (rated->tflops[i] == 0 || activity == gpu.activity.end()) continue;
    roofline.roofs.push_back({std::string(gpu_pipes[i]), roof_kind::compute, {}, rated->tflops[i] * 1e12});
    if (activity->second > busiest) std::tie(busiest, pipe) = std::pair(activity->second, i);
  }
  if (busiest == 0) return std::nullopt;
  roofline.roofs.push_back({"memory", roof_kind::bandwidth, {}, bandwidth});
  const double peak = rated->tflops[pipe] * 1e12;
  roofline.points = {
      job_point(run, {busiest * peak, gpu.activity.at("memory_activity") * bandwidth, peak, bandwidth})};
  roofline.notes = {fmt::format(
      "Derived for one card from its rated peaks, and the activity of its memory and of its busiest pipe, {}. The FLOP/s are an upper estimate.",
      gpu_pipes[pipe])};
  return roofline;
}

}  // namespace

std::vector<Roofline> rooflines_of(const Report& run, const std::optional<NodeRates>& rates) {
  std::vector<Roofline> all;
  if (!(run.elapsed_seconds > 0.0)) return all;
  if (rates) all.push_back(roofline_of_nodes(run, *rates));
  if (auto of_gpus = roofline_of_gpus(run)) all.push_back(std::move(*of_gpus));
  for (Roofline& roofline : all) judge(roofline);
  return all;
}

}  // namespace crossjack
