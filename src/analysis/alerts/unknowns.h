#pragma once

#include "analysis/alerts/ledger.h"
#include "analysis/report/energy.h"

// Jobs whose records do not say what they held, or for how long.

namespace crossjack::alerts {

// Names them, with what becomes of them in a report.
std::vector<std::string> notes_on_unknowns(const Ledger& ledger);

// Counts as 0 s the runaways that an admin has closed and the jobs that Slurm has forgotten, since nobody can
// mend their records. Gives a note that names those of the month, by account.
std::map<std::string, std::string> write_off_closed_jobs(Ledger& ledger, Span month);

// By account, why its statement cannot be priced, and the remedy. The ledger must not be clipped yet.
std::map<std::string, std::vector<std::string>> unpriced_jobs(const Ledger& ledger, const Prices& prices,
                                                              Span month, bool from_files);

}  // namespace crossjack::alerts
