#pragma once

#include "export/exporter.h"
#include "server/job_finder.h"

namespace crossjack {

// Each run of a Slurm job has a document. HTCondor's runs are revised as more is learnt of them, so its job
// has only one, which goes with the record of its leaving the queue. `report` gives that of the whole part.
std::optional<views::UsageDocument> document_of(const JobPart& part, std::size_t index,
                                                const std::function<Report()>& report);
// The same for a stored run, with what the agents measured.
std::optional<views::UsageDocument> document_of(const Run& run, Store& store, JobFinder& jobs, Timestamp now);

// A record that has been sent cannot be taken back. Throws an Error, with the remedy, while the stored ones
// may be wrong or incomplete.
void require_whole_store(Store& store, Follower& follower, Timestamp now);

// The server's own pass, unless `crossjack export` is at work. Throws an Error that names each problem.
void export_due(const ExportOptions& options, Store& store, JobFinder& jobs, Follower& follower,
                const std::stop_token& stop);

}  // namespace crossjack
