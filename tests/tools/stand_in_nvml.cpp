// A stand-in for NVIDIA's libnvidia-ml.so.1, for tests alone. tests/stand_in_gpus.py writes the files that it
// reads from the directory $STAND_IN_NVML:
//
//   cards    a line for each card, "UUID MINOR MIB FLAGS - -", and after it one for each of its slices,
//            "UUID INSTANCE MIB FLAGS PROFILE PARTS"
//   work/*   "PID UUID PERCENT MIB", which counts while that process lives
//   xid      "UUID CODE", which is reported once
//   hang     while it is there, readings block
//   loaded   is there while the library is started

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <deque>
#include <filesystem>
#include <fstream>
#include <string>
#include <utility>
#include <vector>

#include "collect/gpu/nvml_api.h"

namespace crossjack::nvml {

struct OpaqueDevice {
  std::string uuid, flags, profile, parts;
  unsigned number = 0;
  unsigned long long mebibytes = 0;
  std::vector<Device> slices;
  std::vector<Process> processes;
  unsigned percent = 0;
  double joules = 1000;

  [[nodiscard]] bool has(const char* flag) const { return flags.find(flag) != std::string::npos; }
  [[nodiscard]] double watts() const { return 50 + 2.5 * percent; }
};

struct OpaqueGpmSample {
  double percent = 0;
  unsigned long long taken_at = 0;
};

namespace {

constexpr Status invalid_argument = 2;
constexpr Status not_supported = 3;
constexpr Status timed_out = 10;

std::deque<OpaqueDevice> devices;
std::vector<Device> cards;
unsigned long long refreshed_at = 0;

std::string file(const char* name) {
  const char* const directory = std::getenv("STAND_IN_NVML");
  return std::string(directory != nullptr ? directory : "").append("/").append(name);
}

unsigned long long microseconds() {
  return std::chrono::duration_cast<std::chrono::microseconds>(
             std::chrono::system_clock::now().time_since_epoch())
      .count();
}

Device device_named(const std::string& uuid) {
  const auto found = std::ranges::find(devices, uuid, &OpaqueDevice::uuid);
  return found == devices.end() ? nullptr : &*found;
}

void refresh() {
  while (::access(file("hang").c_str(), F_OK) == 0) ::usleep(50'000);
  for (OpaqueDevice& device : devices) {
    device.processes.clear();
    device.percent = 0;
  }
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(file("work"), ignored)) {
    Process process{};
    std::string uuid;
    unsigned percent = 0;
    std::ifstream(entry.path()) >> process.pid >> uuid >> percent >> process.memory;
    Device device = device_named(uuid);
    // Not kill(pid, 0): under its systemd unit, the agent may not signal other users' processes.
    if (device == nullptr || (process.pid > 0 && ::getpgid(static_cast<pid_t>(process.pid)) < 0)) continue;
    process.memory <<= 20U;
    if (process.pid > 0) device->processes.push_back(process);
    device->percent = std::min(100U, device->percent + percent);
  }
  const unsigned long long now = microseconds();
  for (Device card : cards) card->joules += card->watts() * static_cast<double>(now - refreshed_at) / 1e6;
  refreshed_at = now;
}

template <class Place, class Value>
Status give(Place* place, Value value) {
  *place = static_cast<Place>(value);
  return success;
}

Status give_text(char* place, unsigned room, const std::string& text) {
  return std::snprintf(place, room, "%s", text.c_str()) < static_cast<int>(room) ? success
                                                                                 : insufficient_size;
}

Status give_processes(const std::vector<Process>& processes, unsigned* count, Process* list) {
  if (std::exchange(*count, static_cast<unsigned>(processes.size())) < processes.size())
    return insufficient_size;
  std::ranges::copy(processes, list);
  return success;
}

Status take_gpm(Device device, GpmSample sample) {
  *sample = {device->has("dead") ? 0.0 : device->percent, microseconds()};
  return success;
}

}  // namespace

extern "C" {

Status nvmlInit_v2() {
  devices.clear();
  cards.clear();
  std::ifstream list(file("cards"));
  if (!list) return driver_not_loaded;
  for (OpaqueDevice read;
       list >> read.uuid >> read.number >> read.mebibytes >> read.flags >> read.profile >> read.parts;)
    (read.profile == "-" ? cards : cards.back()->slices).push_back(&devices.emplace_back(read));
  refreshed_at = microseconds();
  const std::ofstream mark(file("loaded"));
  return success;
}

Status nvmlShutdown() {
  ::unlink(file("loaded").c_str());
  std::deque<OpaqueDevice>().swap(devices);
  return success;
}

Status nvmlDeviceGetCount_v2(unsigned* count) { return give(count, cards.size()); }
Status nvmlDeviceGetHandleByIndex_v2(unsigned index, Device* device) {
  return index < cards.size() ? give(device, cards[index]) : invalid_argument;
}
Status nvmlDeviceGetUUID(Device device, char* text, unsigned room) {
  return give_text(text, room, device->uuid);
}
Status nvmlDeviceGetName(Device device, char* text, unsigned room) {
  return give_text(text, room,
                   device->profile == "-" ? "NVIDIA Stand-in"
                                          : std::string("NVIDIA Stand-in MIG ").append(device->profile));
}
Status nvmlDeviceGetMinorNumber(Device device, unsigned* minor) { return give(minor, device->number); }

Status nvmlDeviceGetMemoryInfo_v2(Device device, Memory2* memory) {
  if (memory->version != Memory2{}.version) return invalid_argument;
  memory->total = device->mebibytes << 20U;
  memory->used = device->has("numa") ? 30ULL << 30U : 0;  // The kernel's pages, and those of ended processes.
  for (const Process& process : device->processes) memory->used += process.memory;
  return success;
}

Status nvmlDeviceGetNumaNodeId(Device device, unsigned* node) {
  return device->has("numa") ? give(node, 1) : not_supported;
}

Status nvmlDeviceGetUtilizationRates(Device device, Utilization* rates) {
  return device->slices.empty() && device->profile == "-" ? give(rates, Utilization{device->percent, 0})
                                                          : not_supported;
}

// A "bursty" card is idle at this moment, and was fully busy in three of the four samples before it.
Status nvmlDeviceGetSamples(Device device, int /*type*/, unsigned long long /*since*/, int* type,
                            unsigned* count, TimedValue* samples) {
  if (!device->slices.empty() || device->profile != "-") return not_supported;
  *type = unsigned_int_value;
  *count = 4;
  for (unsigned i = 0; i < *count; ++i)
    samples[i] = {microseconds() + i - 3, device->has("bursty") ? (i < 3 ? 100 : 0) : device->percent,
                  0xdeadbeef};
  return success;
}

Status nvmlDeviceGetPowerUsage(Device device, unsigned* milliwatts) {
  return give(milliwatts, device->watts() * 1000);
}
Status nvmlDeviceGetTotalEnergyConsumption(Device device, unsigned long long* millijoules) {
  return give(millijoules, device->joules * 1000);
}
Status nvmlDeviceGetTemperature(Device device, int /*sensor*/, unsigned* celsius) {
  return give(celsius, 30 + device->percent / 2);
}
Status nvmlDeviceGetCurrentClocksThrottleReasons(Device device, unsigned long long* reasons) {
  return give(reasons, device->has("hot") ? 0x20 : 0x1);
}

Status nvmlDeviceGetComputeRunningProcesses_v2(Device device, unsigned* count, Process* list) {
  return give_processes(device->has("mps") ? std::vector<Process>() : device->processes, count, list);
}
Status nvmlDeviceGetMPSComputeRunningProcesses_v2(Device device, unsigned* count, Process* list) {
  return give_processes(device->has("mps") ? device->processes : std::vector<Process>(), count, list);
}

Status nvmlDeviceGetMigMode(Device device, unsigned* mode, unsigned* pending) {
  return give(mode, *pending = device->slices.empty() ? 0 : 1);
}
Status nvmlDeviceGetMaxMigDeviceCount(Device /*device*/, unsigned* count) { return give(count, 7); }
Status nvmlDeviceGetMigDeviceHandleByIndex(Device device, unsigned index, Device* slice) {
  return index < device->slices.size() ? give(slice, device->slices[index]) : not_found;
}
Status nvmlDeviceGetGpuInstanceId(Device device, unsigned* instance) {
  return give(instance, device->number);
}
Status nvmlDeviceGetAttributes_v2(Device device, Attributes* attributes) {
  return give(&attributes->gpu_slices, std::stoul(device->parts));
}

Status nvmlEventSetCreate(EventSet* set) { return give(set, reinterpret_cast<EventSet>(&cards)); }
Status nvmlEventSetFree(EventSet /*set*/) { return success; }
Status nvmlDeviceRegisterEvents(Device /*device*/, unsigned long long types, EventSet /*set*/) {
  return types == xid_event ? success : not_supported;
}

// Each reading begins with this call.
Status nvmlEventSetWait_v2(EventSet /*set*/, Event* event, unsigned /*milliseconds*/) {
  refresh();
  std::string uuid;
  unsigned long long code = 0;
  if (!(std::ifstream(file("xid")) >> uuid >> code)) return timed_out;
  ::unlink(file("xid").c_str());
  return give(event, Event{device_named(uuid), xid_event, code, 0xffffffff, 0xffffffff});
}

Status nvmlGpmQueryDeviceSupport(Device device, GpmSupport* support) {
  return give(&support->supported, device->has("gpm") ? 1 : 0);
}
Status nvmlGpmSampleAlloc(GpmSample* sample) { return give(sample, new OpaqueGpmSample); }
Status nvmlGpmSampleFree(GpmSample sample) {
  delete sample;
  return success;
}
Status nvmlGpmSampleGet(Device device, GpmSample sample) { return take_gpm(device, sample); }
Status nvmlGpmMigSampleGet(Device device, unsigned instance, GpmSample sample) {
  const auto slice = std::ranges::find(device->slices, instance, &OpaqueDevice::number);
  return slice == device->slices.end() ? not_found : take_gpm(*slice, sample);
}

// Each metric is the utilization divided by its id, or nonsense if the samples are within 100 ms.
Status nvmlGpmMetricsGet(GpmQuery* query) {
  if (query->earlier->taken_at >= query->later->taken_at) return invalid_argument;
  const bool is_too_short = query->later->taken_at - query->earlier->taken_at <= 100'000;
  for (unsigned i = 0; i < query->count; ++i) {
    query->metrics.at(i).status = success;
    query->metrics.at(i).value = is_too_short ? 100 : query->later->percent / query->metrics.at(i).id;
  }
  return success;
}

}  // extern "C"

}  // namespace crossjack::nvml
