#pragma once

#include <string_view>

#include "collect/gpu/gpu.h"

// What NVIDIA's DCGM prints. Blank values become unknown. Other text throws an Error.

namespace crossjack {

// dcgm-exporter's /metrics, with old or new names. A slice has no UUID there, so it gets "CARD/INSTANCE".
std::vector<GpuReading> parse_dcgm_metrics(std::string_view page);

// The last values of `dcgmi dmon`, which names whole cards by their index alone.
std::vector<GpuReading> parse_dcgm_dmon(std::string_view table);

// Fills in what the driver's own readings lack. Without any of those, DCGM's stand alone.
void merge_dcgm(std::vector<GpuReading>& gpus, const std::vector<GpuReading>& dcgm);

}  // namespace crossjack
