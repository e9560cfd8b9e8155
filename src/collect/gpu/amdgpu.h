#pragma once

#include "base/os/dir.h"
#include "collect/gpu/gpu.h"

namespace crossjack {

// The cards of the amdgpu driver, in the order of their render nodes. A reading can wake a card, and block.
std::vector<GpuReading> read_amd_gpus(const Dir& root);

}  // namespace crossjack
