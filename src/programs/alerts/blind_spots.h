#pragma once

#include "programs/alerts/job_loader.h"

namespace crossjack::alerts {

// What the entries cannot see, so that an empty table is not taken for good news.
std::vector<std::string> blind_spots(const std::vector<Entry>& entries, const Ledger& ledger,
                                     const JobOrigins& origins, const Settings& settings);

// The clusters on which nothing was measured: those of the entries, or all.
std::vector<std::string> unmeasured_clusters(const std::vector<Entry>& entries, const Ledger& ledger,
                                             bool of_all);
std::string note_on_unmeasured(const std::vector<std::string>& clusters, const Dialect& scheduler);

}  // namespace crossjack::alerts
