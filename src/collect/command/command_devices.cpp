#include "collect/command/command_devices.h"

#include <fmt/core.h>

#include <filesystem>

#include "model/accumulate.h"

namespace crossjack {

CommandDevices::CommandDevices(DeviceOptions options, DeviceShare device_share, Clock clock, NodeUsage& usage,
                               const ProcessSet& processes)
    : processes_(processes),
      devices_(std::move(options), "/", std::move(clock)),
      device_share_(std::move(device_share)),
      tenant_{usage, device_share_} {
  device_share_.owns = [this](const GpuProcess& process, const GpuReading& gpu) {
    return owns(process, gpu);
  };
  devices_.attend({&tenant_, 1});
}

bool CommandDevices::has_open(const std::string& device) const {
  namespace fs = std::filesystem;
  std::error_code ignored;
  for (const auto& [pid, process] : processes_.processes())
    for (fs::directory_iterator file(fmt::format("/proc/{}/fd", pid), ignored);
         file != fs::directory_iterator(); file.increment(ignored))
      if (fs::read_symlink(file->path(), ignored) == "/dev/" + device) return true;
  return false;
}

// In a container, the driver gives the host's pids. One that comes after the first look, on a card that the
// command has open, is taken for the command's.
bool CommandDevices::owns(const GpuProcess& process, const GpuReading& gpu) {
  if (processes_.processes().contains(process.pid)) own_.insert(process.pid);
  if (own_.contains(process.pid) || !process.cgroups.empty()) return own_.contains(process.pid);
  if (!devices_.has_read_gpus()) there_before_.insert(process.pid);
  if (there_before_.contains(process.pid) || !has_open(gpu.device)) return false;
  own_.insert(process.pid);
  return true;
}

void CommandDevices::sample() {
  if (devices_.has_gpu_source())
    for (const auto& [pid, process] : processes_.processes())
      device_share_.runs_a_profiler |= is_profiler(process.stat.name);
  // CPU time that is counted between two settlements would find nothing to draw on.
  const Timestamp settled_at = devices_.energy().settled_at();
  devices_.attend({&tenant_, 1});
  if (devices_.energy().settled_at() == settled_at) return;
  devices_.charge(tenant_);
  devices_.close_energy();
}

void CommandDevices::finish() {
  NodeUsage& usage = tenant_.usage;
  devices_.await_gpus({&tenant_, 1},
                      usage.gpus.empty() && device_share_.assigned_gpus.value_or("").empty() ? 0 : 1);
  devices_.charge(tenant_);
  if (const Figure rated = devices_.energy().rated_watts_per_cpu())
    record_span(usage.tally, usage.timelines, "node_rated_watts_per_cpu", usage.lifetime(), *rated);
}

}  // namespace crossjack
