#pragma once

#include "collect/gpu/gpu.h"
#include "model/gpu_layout.h"

// From the scheduler's names for a node's GPUs to the driver's.

namespace crossjack {

// Those that the scheduler hands out, in the driver's order. None if it is unknown which they are.
std::vector<const GpuReading*> scheduled_gpus(const std::vector<GpuReading>& gpus, const GpuLayout& layout);

// The GPU's device file as gres.conf has it, or nothing.
std::string scheduled_file(const GpuReading& gpu, const GpuLayout& layout);

// From a list of the scheduler's node-wide numbers, render minors, and UUIDs or their starts. Nothing unless
// each names one GPU.
std::optional<std::vector<std::string>> gpus_named(std::string_view list, const std::vector<GpuReading>& gpus,
                                                   const GpuLayout& layout);

}  // namespace crossjack
