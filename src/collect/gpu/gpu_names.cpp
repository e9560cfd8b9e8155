#include "collect/gpu/gpu_names.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "base/text.h"

namespace crossjack {
namespace {

using GpuList = std::vector<const GpuReading*>;

std::string_view base_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

bool is_amd(const GpuReading& gpu) { return std::string_view(gpu.source) == "amdgpu"; }

GpuList of_vendor(const std::vector<GpuReading>& gpus, bool amd) {
  GpuList list;
  for (const GpuReading& gpu : gpus)
    if (is_amd(gpu) == amd) list.push_back(&gpu);
  return list;
}

// If a card is missing from the list, the numbers of all later cards are off by one.
bool has_gap(const GpuList& list) {
  return std::ranges::any_of(
      list, [&](const GpuReading* gpu) { return gpu->gpu.index >= static_cast<double>(list.size()); });
}

// CUDA goes by the bus, as the driver does, only among whole cards of one model. It puts faster ones first.
GpuList as_cuda_counts(const std::vector<GpuReading>& gpus, bool amd) {
  const GpuList all = of_vendor(gpus, amd);
  const bool is_mixed = std::ranges::any_of(all, [&](const GpuReading* gpu) {
    return gpu->gpu.instance || gpu->gpu.model != all.front()->gpu.model;
  });
  return has_gap(all) || (is_mixed && !amd) ? GpuList() : all;
}

// The cards by the numbers that a prolog is given. None where those cannot be trusted.
GpuList by_number(const std::vector<GpuReading>& gpus, const GpuLayout& layout) {
  using Order = GpuLayout::Order;
  GpuList list = scheduled_gpus(gpus, layout);
  if (list.empty() || list.size() < layout.files.size() || (layout.files.empty() && has_gap(list))) return {};
  const auto by_file = [](const GpuReading* left, const GpuReading* right) {
    return ::strverscmp(left->device.c_str(), right->device.c_str()) < 0;
  };
  const auto by_minor = [](const GpuReading* gpu) { return gpu->gpu.minor; };
  const bool has_minors = list.size() == 1 || std::ranges::count(list, Figure(), by_minor) == 0;
  switch (layout.order) {
    case Order::cuda:
      return as_cuda_counts(gpus, is_amd(*list.front()));
    case Order::driver:
      return list;
    case Order::file_names:
      std::ranges::stable_sort(list, by_file);
      return has_minors ? list : GpuList();
    case Order::as_listed:
      std::ranges::stable_sort(list, {}, [&](const GpuReading* gpu) {
        return std::ranges::find(layout.files, scheduled_file(*gpu, layout));
      });
      return list;
    case Order::driver_or_file_names:
      return has_minors && std::ranges::is_sorted(list, {}, by_minor) ? list : GpuList();
    case Order::unknown:
      break;
  }
  return {};
}

const GpuReading* gpu_named(std::string_view name, const std::vector<GpuReading>& gpus,
                            const GpuLayout& layout) {
  constexpr unsigned first_render_minor = 128;
  const auto number = to_number<unsigned>(name);
  if (number && *number < first_render_minor) {
    const GpuList list = by_number(gpus, layout);
    return *number < list.size() ? list[*number] : nullptr;
  }
  const auto fits = [&](const GpuReading& gpu) {
    if (number) return base_name(gpu.device) == fmt::format("renderD{}", *number);
    // Before driver 470, a slice was "MIG-CARD/INSTANCE/COMPUTE-INSTANCE".
    return gpu.gpu.uuid.starts_with(name) ||
           (gpu.gpu.instance && name.starts_with(fmt::format("MIG-{}/{:.0f}/", gpu.card, *gpu.gpu.instance)));
  };
  return std::ranges::count_if(gpus, fits) == 1 ? &*std::ranges::find_if(gpus, fits) : nullptr;
}

}  // namespace

// AMD's cards are known by their render nodes.
std::string scheduled_file(const GpuReading& gpu, const GpuLayout& layout) {
  const auto file = std::ranges::find(layout.files, base_name(gpu.device), base_name);
  return file != layout.files.end() ? *file : "";
}

GpuList scheduled_gpus(const std::vector<GpuReading>& gpus, const GpuLayout& layout) {
  GpuList list;
  // Where Slurm tries each of its plugins, NVIDIA's come first.
  if (layout.files.empty()) list = of_vendor(gpus, layout.amd.value_or(std::ranges::all_of(gpus, is_amd)));
  for (const GpuReading& gpu : gpus)
    if (!scheduled_file(gpu, layout).empty()) list.push_back(&gpu);
  // One that the scheduler leaves alone is open to every job, and it is unknown which that is.
  if (layout.count && *layout.count < static_cast<double>(list.size())) list.clear();
  return list;
}

std::optional<std::vector<std::string>> gpus_named(std::string_view list, const std::vector<GpuReading>& gpus,
                                                   const GpuLayout& layout) {
  std::vector<std::string> uuids;
  for (const auto name : split(list, ',')) {
    if (trim(name).empty()) continue;
    const GpuReading* gpu = gpu_named(trim(name), gpus, layout);
    if (gpu == nullptr) return std::nullopt;
    uuids.push_back(gpu->gpu.uuid);
  }
  return uuids;
}

}  // namespace crossjack
