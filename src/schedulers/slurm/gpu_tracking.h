#pragma once

#include <map>
#include <mutex>
#include <set>
#include <string>

#include "model/run.h"
#include "schedulers/slurm/node/conf.h"

namespace crossjack::slurm {

// Whether the cluster hands out GPUs, and its accounting leaves them out. That is Slurm's default.
bool has_untracked_gpus(const Conf& conf);

// Where accounting does not track GPUs, a job's AllocTRES looks as if it had none. This makes the count
// unknown for the jobs that may have had some. Safe to share between threads.
class GpuTracking {
 public:
  // This machine's slurm.conf tells of its own cluster. Of any other, only Slurm itself can tell.
  enum Source { only_conf, also_slurm };

  explicit GpuTracking(Source source) : source_(source) {}

  void correct(Run& run);

 private:
  struct Cluster {
    bool has_untracked_gpus = false;
    std::set<std::string> nodes_without_gpus;
  };

  const Cluster& cluster_named(const std::string& name);

  Source source_;
  std::mutex mutex_;
  Seconds known_until_ = 0;
  Conf conf_;
  std::optional<bool> accounting_has_gpus_;
  std::map<std::string, Cluster> clusters_;
};

}  // namespace crossjack::slurm
