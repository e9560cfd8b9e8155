#pragma once

#include <functional>

#include "model/held_gpu.h"
#include "output/metrics/exposition.h"

namespace crossjack::views {

struct GpuPlace {
  std::string_view cluster;
  std::string_view node;
  std::function<std::string(std::optional<std::uint32_t> uid)> user_of;
};

// A card's own series, which outlast its jobs and name none.
void add_gpu_series(Exposition& page, const std::vector<HeldGpu>& gpus, const GpuPlace& place);

// A job's two series for each card that it holds.
void add_job_gpu_series(Exposition& page, const std::vector<HeldGpu>& gpus, const GpuPlace& place);

// With the names, labels and units of the GPU exporter that Jobstats uses.
void add_jobstats_gpu_series(Exposition& page, const std::vector<HeldGpu>& gpus, const GpuPlace& place);

}  // namespace crossjack::views
