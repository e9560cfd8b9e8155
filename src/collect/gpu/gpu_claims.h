#pragma once

#include "base/os/dir.h"
#include "collect/devices/options.h"
#include "collect/gpu/gpu_names.h"
#include "schedulers/step_layout.h"

// Which GPUs the scheduler gave a job, from evidence that the job cannot touch.

namespace crossjack {

struct Claimant {
  UsageKey key;
  std::string raw_id;
  std::string cgroup;
  bool unified = false;
  bool ask_cgroup = false;
  std::optional<std::string> assigned_gpus;
  bool has_ended_step = false;              // So the job has been set up, even if no task is running now.
  const StepLayout* step_layout = nullptr;  // Without one, the cgroup is not asked.
};

struct GpuClaim {
  const char* evidence = "";
  std::vector<std::string> uuids;
  bool is_all_cards = false;  // So it is right only if no other job holds any of them.
};

std::optional<GpuClaim> find_claim(const Claimant& job, const std::vector<GpuReading>& gpus,
                                   const GpuOptions& options, const GpuLayout& layout, const Dir& root,
                                   const std::string& root_path);

}  // namespace crossjack
