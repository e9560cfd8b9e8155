#pragma once

#include <array>
#include <cstdint>

// The part of NVIDIA's management library that we call. The build needs none of NVIDIA's files;
// tests/tools/nvml_header_check.cpp checks every size, offset and number here against the real header.

namespace crossjack::nvml {

using Status = int;
using Device = struct OpaqueDevice*;
using EventSet = struct OpaqueEventSet*;
using GpmSample = struct OpaqueGpmSample*;

inline constexpr Status success = 0;
inline constexpr Status not_found = 6;
inline constexpr Status insufficient_size = 7;
inline constexpr Status driver_not_loaded = 9;
inline constexpr Status function_not_found = 13;

inline constexpr unsigned longest_text = 96;
inline constexpr int utilization_samples = 1;
inline constexpr int unsigned_int_value = 1;
inline constexpr int core_temperature = 0;
inline constexpr unsigned long long xid_event = 0x8;
inline constexpr unsigned long long slowed_by_power_limit = 0x4;
inline constexpr unsigned long long slowed_by_heat_or_supply = 0x8 | 0x20 | 0x40 | 0x80;
inline constexpr unsigned long long unavailable = ~0ULL;

// In the order of gpu_profile_metrics.
inline constexpr std::array<unsigned, 8> gpm_metric_ids{1, 2, 3, 5, 13, 12, 11, 10};

struct Memory {
  unsigned long long total, free, used;
};

// Its `used` leaves out what the driver reserves.
struct Memory2 {
  unsigned version = sizeof(Memory2) | 2U << 24U;
  unsigned long long total = 0, reserved = 0, free = 0, used = 0;
};

struct Utilization {
  unsigned gpu, memory;
};

struct TimedValue {
  unsigned long long microseconds;
  unsigned value, rest_of_union;
};

struct Process {
  unsigned pid;
  unsigned long long memory;
  unsigned gpu_instance, compute_instance;
};

struct Attributes {
  std::array<unsigned, 6> engines;
  unsigned gpu_slices, compute_slices;
  unsigned long long megabytes;
};

struct Event {
  Device device;
  unsigned long long type, data;
  unsigned gpu_instance, compute_instance;
};

struct GpmSupport {
  unsigned version = 1;
  unsigned supported = 0;
};

struct GpmMetric {
  unsigned id;
  Status status;
  double value;
  std::array<char*, 3> texts;
};

// The list grows with each release of the driver, so this leaves room.
struct GpmQuery {
  unsigned version = 1;
  unsigned count = 0;
  GpmSample earlier = nullptr, later = nullptr;
  std::array<GpmMetric, 1024> metrics{};
};

// One of the library's functions. An older driver may lack it.
template <class... Arguments>
struct Function {
  const char* name;
  Status (*address)(Arguments...) = nullptr;

  Status operator()(Arguments... arguments) const {
    return address != nullptr ? address(arguments...) : function_not_found;
  }
};

// Some drivers changed the process struct under the name that ends in _v3, so those in _v2 are used.
// clang-format off
#define CROSSJACK_NVML_FUNCTIONS(F) \
  F(init, nvmlInit_v2) \
  F(shutdown, nvmlShutdown) \
  F(count, nvmlDeviceGetCount_v2, unsigned*) \
  F(device, nvmlDeviceGetHandleByIndex_v2, unsigned, Device*) \
  F(uuid, nvmlDeviceGetUUID, Device, char*, unsigned) \
  F(name, nvmlDeviceGetName, Device, char*, unsigned) \
  F(minor_number, nvmlDeviceGetMinorNumber, Device, unsigned*) \
  F(memory, nvmlDeviceGetMemoryInfo, Device, Memory*) \
  F(memory2, nvmlDeviceGetMemoryInfo_v2, Device, Memory2*) \
  F(numa_node, nvmlDeviceGetNumaNodeId, Device, unsigned*) \
  F(utilization, nvmlDeviceGetUtilizationRates, Device, Utilization*) \
  F(samples, nvmlDeviceGetSamples, Device, int, unsigned long long, int*, unsigned*, TimedValue*) \
  F(milliwatts, nvmlDeviceGetPowerUsage, Device, unsigned*) \
  F(millijoules, nvmlDeviceGetTotalEnergyConsumption, Device, unsigned long long*) \
  F(temperature, nvmlDeviceGetTemperature, Device, int, unsigned*) \
  F(slowed_by, nvmlDeviceGetCurrentClocksThrottleReasons, Device, unsigned long long*) \
  F(compute_processes, nvmlDeviceGetComputeRunningProcesses_v2, Device, unsigned*, Process*) \
  F(mps_processes, nvmlDeviceGetMPSComputeRunningProcesses_v2, Device, unsigned*, Process*) \
  F(graphics_processes, nvmlDeviceGetGraphicsRunningProcesses_v2, Device, unsigned*, Process*) \
  F(mig_mode, nvmlDeviceGetMigMode, Device, unsigned*, unsigned*) \
  F(most_slices, nvmlDeviceGetMaxMigDeviceCount, Device, unsigned*) \
  F(slice, nvmlDeviceGetMigDeviceHandleByIndex, Device, unsigned, Device*) \
  F(instance, nvmlDeviceGetGpuInstanceId, Device, unsigned*) \
  F(attributes, nvmlDeviceGetAttributes_v2, Device, Attributes*) \
  F(new_events, nvmlEventSetCreate, EventSet*) \
  F(watch_events, nvmlDeviceRegisterEvents, Device, unsigned long long, EventSet) \
  F(next_event, nvmlEventSetWait_v2, EventSet, Event*, unsigned) \
  F(free_events, nvmlEventSetFree, EventSet) \
  F(gpm_support, nvmlGpmQueryDeviceSupport, Device, GpmSupport*) \
  F(new_gpm_sample, nvmlGpmSampleAlloc, GpmSample*) \
  F(free_gpm_sample, nvmlGpmSampleFree, GpmSample) \
  F(gpm_sample, nvmlGpmSampleGet, Device, GpmSample) \
  F(gpm_slice_sample, nvmlGpmMigSampleGet, Device, unsigned, GpmSample) \
  F(gpm_metrics, nvmlGpmMetricsGet, GpmQuery*)
// clang-format on

struct Api {
// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a member.
#define CROSSJACK_DECLARE(member, symbol, ...) Function<__VA_ARGS__> member{#symbol};
  CROSSJACK_NVML_FUNCTIONS(CROSSJACK_DECLARE)
#undef CROSSJACK_DECLARE
};

}  // namespace crossjack::nvml
