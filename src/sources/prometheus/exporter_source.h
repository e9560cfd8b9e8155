#pragma once

#include "base/config/settings.h"
#include "model/job.h"

namespace crossjack {

// Gives the runs that no agent measured what cgroup_exporter and node_exporter have told Prometheus, if the
// settings name one. A failure becomes a hint on the run.
void add_from_prometheus(Job& job, const Settings& settings);

}  // namespace crossjack
