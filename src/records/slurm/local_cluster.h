#pragma once

#include <string>
#include <string_view>

namespace crossjack::slurm {

// ClusterName in the text of slurm.conf, in lower case as Slurm keeps it. Empty if it is not set there.
std::string parse_cluster_name(std::string_view conf);

// From this machine's slurm.conf, without asking the controller. Empty if there is none.
std::string local_cluster_name();

}  // namespace crossjack::slurm
