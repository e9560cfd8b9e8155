#pragma once

#include "programs/alerts/job_loader.h"
#include "programs/alerts/mailer.h"

namespace crossjack::alerts {

// Looks at each running job of these entries of cancel-zero-gpu-jobs, and gives a table of its decisions for
// each. It acts on them only if mail really reaches users, and the data is whole. Notices that are still owed
// go out whatever else fails, and also with no entry.
std::vector<Table> run_cancellations(const std::vector<Entry>& entries, const JobLoader& loader,
                                     const SiteConfig& config, Mailer& mailer, const Settings& settings);

}  // namespace crossjack::alerts
