#pragma once

#include "collect/devices/tenant.h"
#include "collect/gpu/gpu_reader.h"

// Which jobs hold a GPU at one moment. Where a claim and the driver's processes disagree, the processes win.

namespace crossjack {

struct Hold {
  const Tenant* tenant;
  std::uint32_t place;  // In the usage's list of GPUs.
  bool has_process = false;
  bool has_strangers = false;
  Figure process_bytes = 0;

  [[nodiscard]] GpuUsage& card() const { return tenant->usage.gpus[place]; }
};

// Enters the snapshot's claims and processes into the usages, and withdraws claims that cannot be right.
void take_claims(const GpuSnapshot& snapshot, Tenants tenants);

// The jobs that share the card's figures and energy for now.
std::vector<Hold> holds_on(const GpuReading& gpu, Tenants tenants);

}  // namespace crossjack
