#include "collect/gpu/dcgm.h"

#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/text.h"
#include "model/gpu_models.h"

namespace crossjack {
namespace {

struct DcgmField {
  Metric metric;
  std::string_view new_name;  // After "DCGM_FI_". Its values are in our units.
  std::string_view name;
  std::string_view column;  // In dmon.
  double scale = 1;         // For those two.
};

constexpr auto dcgm_fields = std::to_array<DcgmField>({
    // clang-format off
    {"gpu_utilization", "DEV_GPU_UTIL_RATIO", "DEV_GPU_UTIL", "GPUTL", 0.01},
    {"gpu_memory_used_bytes", "DEV_FB_USED_BYTES", "DEV_FB_USED", "FBUSD", mebibyte},
    {"gpu_memory_total_bytes", "DEV_FB_CAPACITY_BYTES", "DEV_FB_TOTAL", "FBTTL", mebibyte},
    {"gpu_power_watts", "DEV_BOARD_POWER_WATTS", "DEV_POWER_USAGE", "POWER"},
    {"gpu_energy_joules", "DEV_GPU_ENERGY_JOULES_TOTAL", "DEV_TOTAL_ENERGY_CONSUMPTION", "TOTEC", 1e-3},
    {"gpu_temperature_celsius", "DEV_GPU_TEMP_CELSIUS", "DEV_GPU_TEMP", "TMPTR"},
    {"gpu_engine_activity", "PROF_GR_ENGINE_UTIL_RATIO", "PROF_GR_ENGINE_ACTIVE", "GRACT"},
    {"gpu_sm_activity", "PROF_SM_UTIL_RATIO", "PROF_SM_ACTIVE", "SMACT"},
    {"gpu_sm_occupancy", "PROF_SM_OCCUPANCY_RATIO", "PROF_SM_OCCUPANCY", "SMOCC"},
    {"gpu_tensor_activity", "PROF_TENSOR_UTIL_RATIO", "PROF_PIPE_TENSOR_ACTIVE", "TENSO"},
    {"gpu_fp16_activity", "PROF_FP16_UTIL_RATIO", "PROF_PIPE_FP16_ACTIVE", "FP16A"},
    {"gpu_fp32_activity", "PROF_FP32_UTIL_RATIO", "PROF_PIPE_FP32_ACTIVE", "FP32A"},
    {"gpu_fp64_activity", "PROF_FP64_UTIL_RATIO", "PROF_PIPE_FP64_ACTIVE", "FP64A"},
    {"gpu_memory_activity", "PROF_DRAM_UTIL_RATIO", "PROF_DRAM_ACTIVE", "DRAMA"},
    // clang-format on
});

// DCGM's marks for "not known" are just below the largest 32-bit and 64-bit integers, and from 2^47.
Figure unless_blank(std::string_view text) {
  const Figure value = to_number<double>(text);
  const bool is_blank = value >= 0x1p47 || (value >= double{0x7ffffff0} && value <= double{0x7fffffff});
  return value >= 0.0 && !is_blank ? value : std::nullopt;
}

void take_value(GpuReading& gpu, std::string_view name, Figure value) {
  if (!value) return;
  if (name == "DEV_XID_ERRORS" || name == "DEV_XID_ERROR" || name == "XIDER") {
    if (*value > 0) gpu.last_xid = value;
    return;
  }
  for (const DcgmField& field : dcgm_fields)
    if (name == field.name || name == field.new_name || name == field.column)
      gpu.reading[field.metric] = *value * (name == field.new_name ? 1 : field.scale);
}

using DcgmLabels = std::map<std::string_view, std::string_view>;

// Removes `name="value", ...}` from the front of the line.
DcgmLabels take_labels(std::string_view& line) {
  DcgmLabels labels;
  while (!(line = trim(line)).empty() && line.front() != '}') {
    const auto name = trim(take_until(line, '='));
    take_until(line, '"');
    std::size_t end = 0;
    while (end < line.size() && line[end] != '"') end += line[end] == '\\' ? 2 : 1;
    labels[name] = line.substr(0, end);
    line.remove_prefix(std::min(end + 1, line.size()));
    if (line.starts_with(',')) line.remove_prefix(1);
  }
  take_until(line, '}');
  return labels;
}

// The label `device` looks like a file's name, but is made of the index. So the minor number is unknown.
GpuReading identified_by(DcgmLabels& labels) {
  const std::string card(labels[labels.contains("UUID") ? "UUID" : "uuid"].substr(0, 100));
  const auto model = labels["modelName"].substr(0, 100);
  GpuReading gpu{
      .gpu = {card, std::string(model.starts_with("<<<") ? "" : model), "", std::nullopt,
              to_number<std::uint16_t>(labels["gpu"]), to_number<std::uint16_t>(labels["GPU_I_ID"])},
      .card = card,
      .source = "dcgm"};
  if (!gpu.gpu.instance) return gpu;
  const auto profile = labels["GPU_I_PROFILE"].substr(0, 40);
  gpu.gpu.uuid = fmt::format("{}/{:.0f}", card, *gpu.gpu.instance);
  gpu.gpu.slice = profile.empty() ? "slice" : profile;
  gpu.card_share = share_of_card(model, profile.empty() ? "1g." : profile);
  return gpu;
}

constexpr std::size_t most_dcgm_gpus = 512;

GpuReading& entry_for(std::vector<GpuReading>& gpus, GpuReading gpu) {
  const auto known = std::ranges::find_if(gpus, [&](const GpuReading& each) {
    return each.gpu.uuid == gpu.gpu.uuid && each.gpu.index == gpu.gpu.index;
  });
  if (known != gpus.end()) return *known;
  if (gpus.size() == most_dcgm_gpus) throw Error("DCGM names more than {} GPUs", most_dcgm_gpus);
  return gpus.emplace_back(std::move(gpu));
}

void fill_gaps(Reading& reading, const Reading& other) {
  for (const DcgmField& field : dcgm_fields)
    if (!reading[field.metric]) reading[field.metric] = other[field.metric];
}

// A card that is cut up is not listed itself; its slices tell of its power and temperature.
void fold_cut_cards(std::vector<GpuReading>& gpus) {
  std::vector<std::string> cut;
  for (GpuReading& slice : gpus) {
    if (!slice.gpu.instance) continue;
    cut.push_back(slice.card);
    const auto card =
        std::ranges::find(gpus, slice.card, [](const GpuReading& each) { return each.gpu.uuid; });
    for (const Metric metric :
         {Metric("gpu_power_watts"), Metric("gpu_energy_joules"), Metric("gpu_temperature_celsius")})
      if (card != gpus.end() && !slice.reading[metric]) slice.reading[metric] = card->reading[metric];
  }
  std::erase_if(gpus, [&](const GpuReading& gpu) { return std::ranges::count(cut, gpu.gpu.uuid) > 0; });
}

}  // namespace

std::vector<GpuReading> parse_dcgm_metrics(std::string_view page) {
  std::vector<GpuReading> gpus;
  // By default the exporter has no total of memory, but the parts of it.
  std::map<std::string, std::map<std::string_view, double>> memory;
  // DCGM 4.6 gave utilization its new name, but it stayed in percent until memory was given in bytes.
  const bool has_old_units = page.find("DCGM_FI_DEV_FB_USED{") != std::string_view::npos &&
                             page.find("DCGM_FI_DEV_FB_USED_BYTES{") == std::string_view::npos;
  while (!page.empty()) {
    auto line = trim(take_until(page, '\n'));
    const auto name = after_prefix(trim(take_until(line, '{')), "DCGM_FI_");
    if (!name || name->empty()) continue;
    DcgmLabels labels = take_labels(line);
    GpuReading named = identified_by(labels);
    if (named.card.empty()) continue;  // A switch or a CPU.
    GpuReading& gpu = entry_for(gpus, std::move(named));
    const Figure value = unless_blank(word_at(line, 0));
    const bool is_percent = *name == "DEV_GPU_UTIL_RATIO" && (has_old_units || value > 1.0);
    take_value(gpu, is_percent ? "DEV_GPU_UTIL" : *name, value);
    if (const auto part = after_prefix(*name, "DEV_FB_"); part && value)
      memory[gpu.gpu.uuid][part->substr(0, part->find("_BYTES"))] =
          *value * (part->ends_with("_BYTES") ? 1 : mebibyte);
  }
  if (gpus.empty()) throw Error("it has no DCGM_FI_ series with a UUID");
  for (GpuReading& gpu : gpus)
    if (auto& parts = memory[gpu.gpu.uuid];
        !gpu.reading["gpu_memory_total_bytes"] && parts.contains("FREE") && parts.contains("USED"))
      gpu.reading["gpu_memory_total_bytes"] = parts["FREE"] + parts["USED"] + parts["RESERVED"];
  for (GpuReading& gpu : gpus)
    if (has_host_managed_memory(gpu.gpu.model)) gpu.reading["gpu_memory_used_bytes"].reset();
  fold_cut_cards(gpus);
  std::ranges::stable_sort(gpus, {},
                           [](const GpuReading& gpu) { return std::pair(gpu.gpu.index, gpu.gpu.instance); });
  return gpus;
}

std::vector<GpuReading> parse_dcgm_dmon(std::string_view table) {
  std::vector<GpuReading> gpus;
  constexpr std::size_t longest_header = 4096;
  std::string_view header;
  while (!table.empty()) {
    auto line = trim(take_until(table, '\n'));
    if (const auto columns = after_prefix(trim(after_prefix(line, "#").value_or("")), "Entity"))
      header = trim(*columns).substr(0, longest_header);
    if (header.empty() || take_word(line) != "GPU") continue;
    GpuReading& gpu =
        entry_for(gpus, {.gpu = {.index = to_number<std::uint16_t>(take_word(line))}, .source = "dcgm"});
    gpu.reading = {};
    for (auto columns = header; !columns.empty() && !line.empty();) {
      const auto column = take_word(columns);
      take_value(gpu, column, unless_blank(take_word(line)));
    }
  }
  if (gpus.empty()) throw Error("it has no line for a GPU below a line that starts with #Entity");
  return gpus;
}

void merge_dcgm(std::vector<GpuReading>& gpus, const std::vector<GpuReading>& dcgm) {
  if (gpus.empty()) {
    std::ranges::copy_if(dcgm, std::back_inserter(gpus),
                         [](const GpuReading& gpu) { return !gpu.card.empty(); });
    return;
  }
  for (GpuReading& gpu : gpus) {
    const auto same = std::ranges::find_if(dcgm, [&](const GpuReading& other) {
      return other.gpu.instance == gpu.gpu.instance &&
             (other.card.empty() ? other.gpu.index == gpu.gpu.index : other.card == gpu.card);
    });
    if (same == dcgm.end()) continue;
    // Without the driver's utilization, as on a slice, DCGM's older activity stands for it.
    if (!gpu.reading["gpu_utilization"] && !gpu.reading["gpu_engine_activity"])
      gpu.age = std::max(gpu.age, same->age);
    if (!gpu.reading["gpu_engine_activity"]) gpu.profile_age = same->profile_age;
    const bool has_own_power = gpu.reading["gpu_power_watts"].has_value();
    const Figure own_energy = gpu.reading["gpu_energy_joules"];
    fill_gaps(gpu.reading, same->reading);
    if (has_own_power) gpu.reading["gpu_energy_joules"] = own_energy;
  }
}

}  // namespace crossjack
