#pragma once

#include "analysis/alerts/waste.h"
#include "programs/alerts/job_loader.h"
#include "programs/alerts/mailer.h"

namespace crossjack::alerts {

struct StatementOptions {
  Span month;
  bool is_over = false;
  std::vector<std::string> scope;  // The clusters and partitions that the jobs were narrowed to.
  bool from_files = false;
  bool mails = false;
};

// A table for each account. With `mails`, each that is whole goes once to the account's addresses.
std::vector<Table> run_statements(LoadedJobs jobs, const Tariff& tariff, const SiteConfig& config,
                                  Mailer& mailer, const StatementOptions& options);

}  // namespace crossjack::alerts
