#pragma once

#include <map>

#include "base/os/threads.h"
#include "collect/gpu/gpu_claims.h"
#include "collect/gpu/nvml.h"

namespace crossjack {

struct GpuQuestion {
  bool profiling = true;
  std::vector<Claimant> claimants;
  std::map<std::string, std::vector<std::string>> jobs_by_uuid;  // For dcgm-exporter.
};

struct GpuSnapshot {
  Timestamp time = 0;
  std::vector<GpuReading> gpus;
  std::map<UsageKey, GpuClaim> claims;
  bool whole = true;  // No source is failing, and NVIDIA's library has not been unloaded.
  std::vector<std::string> problems;
};

// Whether there is a driver or an exporter that could tell of GPUs. It is quick.
bool may_have_gpus(const GpuOptions& options, const Dir& root);

// Reads the node's GPUs from all sources. Any reading may block without end.
class GpuReader {
 public:
  GpuReader(GpuOptions options, std::string root, Clock clock);

  GpuSnapshot read(const GpuQuestion& question);

 private:
  struct FromDcgm {
    std::vector<GpuReading> gpus;
    Timestamp time = 0;
    std::string problem;
  };

  bool is_asked_to_let_go();
  void read_nvidia(GpuSnapshot& snapshot, bool profiling);
  void add_dcgm(GpuSnapshot& snapshot) const;
  const GpuLayout& layout_of(const std::string& node);
  void write_dcgm_jobs(const std::vector<GpuReading>& gpus, const GpuQuestion& question);

  GpuOptions options_;
  std::string root_path_;
  Dir root_;
  Clock clock_;
  Fd in_use_;  // Locked while the library is loaded, so it is closed after that.
  std::unique_ptr<Nvml> nvml_;
  Timestamp next_load_at_ = 0;
  std::string load_problem_;
  std::shared_ptr<Guarded<FromDcgm>> dcgm_;
  std::optional<Periodic> dcgm_thread_;
  std::map<std::string, std::pair<Timestamp, GpuLayout>> layouts_;  // By node, with when each is due again.
  std::map<std::string, std::string> dcgm_files_;                   // The text last written to each path.
};

}  // namespace crossjack
