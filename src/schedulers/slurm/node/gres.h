#pragma once

#include <string_view>

#include "model/gpu_layout.h"

namespace crossjack::slurm {

// What gres.conf says of a node's GPUs. `confines` is whether Slurm is set to confine jobs to their devices.
GpuLayout parse_gres_conf(std::string_view text, std::string_view node, bool confines,
                          const std::string& directory = "/etc/slurm");

// From this machine's slurm.conf, cgroup.conf and gres.conf.
GpuLayout local_gpu_layout(const std::string& node);

}  // namespace crossjack::slurm
