#include "collect/gpu/amdgpu.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "base/os/kernel_text.h"

namespace crossjack {
namespace {

std::string first_line(const Dir& directory, const std::string& name) {
  auto text = directory.read(name).value_or("");
  return std::string(trim(take_until(text, '\n')));
}

// A GPU, or a partition of one, as the compute driver lists it.
struct ComputeNode {
  bool is_hidden = false;  // Our cgroup may not open it, so nothing else is known.
  std::string id;
  double render_minor = 0;
  std::string address;  // On the bus, as "0000:05:00", without the function.
  long partition = 0;   // The driver puts its number in the function's place.
  Figure memory_bytes;
};

std::vector<ComputeNode> compute_nodes(const Dir& root) {
  const Dir nodes = root.subdirectory("sys/class/kfd/kfd/topology/nodes");
  std::vector<ComputeNode> found;
  for (const Dir::Entry& node : nodes.entries()) {
    const auto [minor, domain, location] = parse_keyed(nodes.read(node.name + "/properties").value_or(""),
                                                       {"drm_render_minor", "domain", "location_id"});
    if (!minor) found.push_back({.is_hidden = true, .render_minor = -1});
    if (!(minor > 0.0)) continue;  // A CPU has 0.
    const auto [memory] =
        parse_keyed(nodes.read(node.name + "/mem_banks/0/properties").value_or(""), {"size_in_bytes"});
    const long bits = std::lround(location.value_or(0));
    const std::string address =
        fmt::format("{:04x}:{:02x}:{:02x}", std::lround(domain.value_or(0)), bits >> 8, (bits >> 3) & 0x1f);
    found.push_back(
        {false, first_line(nodes, node.name + "/gpu_id"), minor.value_or(0), address, bits & 7, memory});
  }
  std::ranges::sort(found, {}, &ComputeNode::render_minor);
  return found;
}

// The compute driver has a file for each GPU in each process's directory.
void add_processes(std::vector<GpuReading>& gpus, const std::vector<ComputeNode>& nodes, const Dir& root) {
  const Dir processes = root.subdirectory("sys/class/kfd/kfd/proc");
  if (!processes) return;
  const auto listed = processes.entries();
  for (GpuReading& gpu : gpus) {
    const auto node = std::ranges::find(nodes, gpu.gpu.minor.value_or(0), &ComputeNode::render_minor);
    if (node == nodes.end()) continue;
    auto& found = gpu.processes.emplace();
    Bytes used = 0;
    for (const Dir::Entry& process : listed)
      if (const Figure bytes = count_in(processes, fmt::format("{}/vram_{}", process.name, node->id));
          bytes > 0.0) {
        found.push_back({to_number<pid_t>(process.name).value_or(0), bytes});
        used += bytes.value_or(0);
      }
    if (!gpu.gpu.slice.empty()) gpu.reading["gpu_memory_used_bytes"] = used;
  }
}

// CPX makes a partition of each compute die.
long partitions_by_mode(const Dir& device) {
  const std::string mode = first_line(device, "current_compute_partition");
  if (mode != "CPX") return mode == "DPX" ? 2 : mode == "TPX" ? 3 : mode == "QPX" ? 4 : 1;
  const std::string id = first_line(device, "device");
  for (const char* half_size : {"0x74a2", "0x74a8", "0x74b6", "0x74bc", "0x75a8"})  // MI308X and MI350P.
    if (id == half_size) return 4;
  return id == "0x74a0" ? 6 : 8;  // MI300A, and the others.
}

// An MI300 can be cut into partitions. Only the first has the card's files, and those are about the whole
// card, so a partition's utilization is known only while the card is idle.
void add_partitions(std::vector<GpuReading>& gpus, const GpuReading& card, const Dir& device,
                    const std::vector<ComputeNode>& nodes) {
  const std::string identity(device.read("uevent").value_or(""));
  const auto is_part = [&](const ComputeNode& node) {
    return !node.is_hidden && identity.find("PCI_SLOT_NAME=" + node.address) != std::string::npos;
  };
  const long count = std::ranges::any_of(nodes, &ComputeNode::is_hidden)
                         ? partitions_by_mode(device)
                         : std::ranges::count_if(nodes, is_part);
  for (const ComputeNode& node : nodes) {
    if (!is_part(node)) continue;
    GpuReading& part = gpus.emplace_back(card);
    part.gpu.uuid = fmt::format("{}/{}", card.card, node.partition);
    part.gpu.slice = fmt::format("1/{}", count);
    part.gpu.minor = node.render_minor;
    part.device = fmt::format("dri/renderD{:.0f}", node.render_minor);
    part.card_share = 1.0 / static_cast<double>(count);
    part.reading["gpu_memory_total_bytes"] = node.memory_bytes;
    part.reading["gpu_memory_used_bytes"] = part.reading["gpu_memory_activity"] = std::nullopt;
    if (part.reading["gpu_utilization"] > 0.0) part.reading["gpu_utilization"].reset();
  }
}

bool has_two_dies(const Dir& device, std::string_view model) {
  const std::string id = first_line(device, "device");
  return id == "0x7408" || id == "0x740c" || model.find("MI250") != std::string_view::npos;
}

// An MI250 is two GPUs that follow each other on the bus. One reports the power of both, and the other none.
void join_dies(GpuReading& first, GpuReading& second) {
  if (first.reading["gpu_power_watts"] && second.reading["gpu_power_watts"]) return;
  const Reading metered = first.reading["gpu_power_watts"] ? first.reading : second.reading;
  for (GpuReading* die : {&first, &second}) {
    die->card = first.gpu.uuid;
    die->card_share = 0.5;
    for (const Metric metric : {Metric("gpu_power_watts"), Metric("gpu_energy_joules")})
      die->reading[metric] = metered[metric];
  }
}

void read_sensors(const Dir& device, Reading& reading) {
  const Dir monitors = device.subdirectory("hwmon");
  for (const Dir::Entry& entry : monitors.entries()) {
    const Dir monitor = monitors.subdirectory(entry.name);
    // Which of each pair there is depends on the card.
    const auto either = [&](const char* name, const char* other) {
      const Figure value = count_in(monitor, name);
      return value ? value : count_in(monitor, other);
    };
    reading["gpu_power_watts"] = scaled(either("power1_average", "power1_input"), 1e-6);
    reading["gpu_temperature_celsius"] = scaled(either("temp1_input", "temp2_input"), 1e-3);
    reading["gpu_energy_joules"] = scaled(count_in(monitor, "energy1_input"), 1e-6);
    // A die without a meter reads zero.
    for (const Metric metric : {Metric("gpu_power_watts"), Metric("gpu_energy_joules")})
      if (reading[metric] == 0.0) reading[metric].reset();
  }
}

}  // namespace

std::vector<GpuReading> read_amd_gpus(const Dir& root) {
  const Dir drm = root.subdirectory("sys/class/drm");
  std::map<unsigned, std::string> by_minor;
  for (const Dir::Entry& entry : drm.entries())
    if (const auto minor = to_number<unsigned>(after_prefix(entry.name, "renderD").value_or("")))
      by_minor[*minor] = entry.name;
  const std::vector<ComputeNode> nodes = by_minor.empty() ? std::vector<ComputeNode>() : compute_nodes(root);
  std::vector<GpuReading> gpus;
  bool follows_first_die = false;
  for (const auto& [minor, name] : by_minor) {
    const Dir device = drm.subdirectory(name + "/device");
    if (first_line(device, "vendor") != "0x1002") continue;
    const Figure memory = count_in(device, "mem_info_vram_total");
    if (!memory && !device.status("gpu_busy_percent")) continue;  // It has another driver.
    // ROCm's tools make a UUID of the serial number in this way. Consumer cards have none.
    const std::string serial = first_line(device, "unique_id");
    const std::string uuid = "GPU-" + (serial.empty() ? name : serial);
    const std::string model = first_line(device, "product_name");
    GpuReading gpu{.gpu = {uuid, model.empty() ? "AMD GPU" : model, "", minor},
                   .card = uuid,
                   .device = "dri/" + name,
                   .source = "amdgpu"};
    // An MI300A has no memory of its own, and asking how much of that is used crashes some kernels.
    if (memory > 0.0) {
      gpu.reading["gpu_memory_total_bytes"] = memory;
      gpu.reading["gpu_memory_used_bytes"] = count_in(device, "mem_info_vram_used");
    }
    gpu.reading["gpu_utilization"] = scaled(count_in(device, "gpu_busy_percent"), 0.01);
    gpu.reading["gpu_memory_activity"] = scaled(count_in(device, "mem_busy_percent"), 0.01);
    read_sensors(device, gpu.reading);
    const bool is_die = has_two_dies(device, model);
    if (is_die && follows_first_die) join_dies(gpus.back(), gpu);
    follows_first_die = is_die && !follows_first_die;
    if (partitions_by_mode(device) > 1) {
      add_partitions(gpus, gpu, device, nodes);
    } else {
      gpus.push_back(std::move(gpu));
    }
  }
  for (std::size_t i = 0; i < gpus.size(); ++i) gpus[i].gpu.index = static_cast<double>(i);
  if (!gpus.empty()) add_processes(gpus, nodes, root);
  return gpus;
}

}  // namespace crossjack
