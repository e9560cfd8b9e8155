// Compiles only if probes/gpu/nvml_api.h, which the agent and the stand-in library both use, agrees with
// NVIDIA's own header.

#define NVML_NO_UNVERSIONED_FUNC_DEFS
#include <nvml.h>

#include <cstddef>
#include <type_traits>

#include "collect/gpu/nvml_api.h"

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

namespace crossjack::nvml {
namespace {

// Our name for each of NVIDIA's types.
template <class Theirs>
struct Ours {
  using Type = std::conditional_t<std::is_enum_v<Theirs> && sizeof(Theirs) == sizeof(int), int, Theirs>;
};
template <class Theirs>
struct Ours<Theirs*> {
  using Type = typename Ours<Theirs>::Type*;
};

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and members.
#define SAME_TYPE(theirs, ours) \
  template <>                   \
  struct Ours<theirs> {         \
    using Type = ours;          \
  }
#define SAME_STRUCT(theirs, ours) \
  SAME_TYPE(theirs, ours);        \
  static_assert(sizeof(theirs) == sizeof(ours))
#define SAME_FIELD(theirs, their_field, our_field)                                          \
  static_assert(offsetof(theirs, their_field) == offsetof(Ours<theirs>::Type, our_field) && \
                sizeof(theirs::their_field) == sizeof(Ours<theirs>::Type::our_field))
// NOLINTEND(bugprone-macro-parentheses)

SAME_TYPE(nvmlDevice_t, Device);
SAME_TYPE(nvmlEventSet_t, EventSet);
SAME_TYPE(nvmlGpmSample_t, GpmSample);

SAME_STRUCT(nvmlMemory_t, Memory);
SAME_FIELD(nvmlMemory_t, total, total);
SAME_FIELD(nvmlMemory_t, used, used);
SAME_STRUCT(nvmlMemory_v2_t, Memory2);
SAME_FIELD(nvmlMemory_v2_t, version, version);
SAME_FIELD(nvmlMemory_v2_t, total, total);
SAME_FIELD(nvmlMemory_v2_t, used, used);
SAME_STRUCT(nvmlUtilization_t, Utilization);
SAME_FIELD(nvmlUtilization_t, gpu, gpu);
SAME_STRUCT(nvmlSample_t, TimedValue);
SAME_FIELD(nvmlSample_t, timeStamp, microseconds);
static_assert(offsetof(nvmlSample_t, sampleValue.uiVal) == offsetof(TimedValue, value));
SAME_STRUCT(nvmlProcessInfo_v2_t, Process);
SAME_FIELD(nvmlProcessInfo_v2_t, pid, pid);
SAME_FIELD(nvmlProcessInfo_v2_t, usedGpuMemory, memory);
SAME_STRUCT(nvmlDeviceAttributes_t, Attributes);
SAME_FIELD(nvmlDeviceAttributes_t, gpuInstanceSliceCount, gpu_slices);
SAME_STRUCT(nvmlEventData_t, Event);
SAME_FIELD(nvmlEventData_t, eventData, data);
SAME_FIELD(nvmlEventData_t, gpuInstanceId, gpu_instance);
static_assert(offsetof(nvmlEventData_t, device) == offsetof(Event, device));
SAME_STRUCT(nvmlGpmSupport_t, GpmSupport);
SAME_FIELD(nvmlGpmSupport_t, isSupportedDevice, supported);
SAME_STRUCT(nvmlGpmMetric_t, GpmMetric);
SAME_FIELD(nvmlGpmMetric_t, metricId, id);
SAME_FIELD(nvmlGpmMetric_t, nvmlReturn, status);
SAME_FIELD(nvmlGpmMetric_t, value, value);
SAME_TYPE(nvmlGpmMetricsGet_t, GpmQuery);
SAME_FIELD(nvmlGpmMetricsGet_t, numMetrics, count);
static_assert(sizeof(nvmlGpmMetricsGet_t) <= sizeof(GpmQuery) &&
              offsetof(nvmlGpmMetricsGet_t, sample1) == offsetof(GpmQuery, earlier) &&
              offsetof(nvmlGpmMetricsGet_t, sample2) == offsetof(GpmQuery, later) &&
              offsetof(nvmlGpmMetricsGet_t, metrics) == offsetof(GpmQuery, metrics));

static_assert(success == NVML_SUCCESS && not_found == NVML_ERROR_NOT_FOUND &&
              insufficient_size == NVML_ERROR_INSUFFICIENT_SIZE &&
              driver_not_loaded == NVML_ERROR_DRIVER_NOT_LOADED &&
              function_not_found == NVML_ERROR_FUNCTION_NOT_FOUND);
static_assert(longest_text >= NVML_DEVICE_UUID_V2_BUFFER_SIZE);
static_assert(longest_text >= NVML_DEVICE_NAME_V2_BUFFER_SIZE);
static_assert(utilization_samples == NVML_GPU_UTILIZATION_SAMPLES &&
              unsigned_int_value == NVML_VALUE_TYPE_UNSIGNED_INT &&
              core_temperature == NVML_TEMPERATURE_GPU && xid_event == nvmlEventTypeXidCriticalError);
static_assert(unavailable == static_cast<unsigned long long>(NVML_VALUE_NOT_AVAILABLE));
static_assert(slowed_by_power_limit == nvmlClocksEventReasonSwPowerCap);
static_assert(slowed_by_heat_or_supply ==
              (nvmlClocksThrottleReasonHwSlowdown | nvmlClocksEventReasonSwThermalSlowdown |
               nvmlClocksThrottleReasonHwThermalSlowdown | nvmlClocksThrottleReasonHwPowerBrakeSlowdown));
static_assert(Memory2{}.version == nvmlMemory_v2 && GpmSupport{}.version == NVML_GPM_SUPPORT_VERSION &&
              GpmQuery{}.version == NVML_GPM_METRICS_GET_VERSION);
static_assert(gpm_metric_ids ==
              std::array<unsigned, 8>{NVML_GPM_METRIC_GRAPHICS_UTIL, NVML_GPM_METRIC_SM_UTIL,
                                      NVML_GPM_METRIC_SM_OCCUPANCY, NVML_GPM_METRIC_ANY_TENSOR_UTIL,
                                      NVML_GPM_METRIC_FP16_UTIL, NVML_GPM_METRIC_FP32_UTIL,
                                      NVML_GPM_METRIC_FP64_UTIL, NVML_GPM_METRIC_DRAM_BW_UTIL});

template <class... Theirs>
Function<typename Ours<Theirs>::Type...> as_ours(nvmlReturn_t (*function)(Theirs...));

#define SAME_FUNCTION(member, symbol, ...) \
  static_assert(std::is_same_v<decltype(as_ours(symbol)), Function<__VA_ARGS__>>);
CROSSJACK_NVML_FUNCTIONS(SAME_FUNCTION)

}  // namespace
}  // namespace crossjack::nvml
