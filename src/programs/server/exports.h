#pragma once

#include "output/export/exporter.h"
#include "programs/server/stored_jobs.h"

namespace crossjack {

// Each run of a Slurm job has a document. HTCondor's runs are revised as more is learnt of them, so its job
// has only one, which goes with the record of its leaving the queue. `report` gives that of the whole part.
std::optional<views::UsageDocument> document_of(const JobPart& part, std::size_t index,
                                                const std::function<Report()>& report);
// The document of a stored run, with what the agents measured.
std::optional<views::UsageDocument> document_of(const Run& run, StoredJobs& jobs, Timestamp now);

inline constexpr std::string_view awaiting_repair =
    "the server has yet to check some stored jobs against sacct, which it does once it runs and sacct answers";

// Sends what is due, with those in the states `again`. A record that has been sent cannot be taken back, so
// one that may still change waits. Throws an Error, with the remedy, while the store is not whole.
std::vector<ExportResult> send_exports(const ExportOptions& options, StoredJobs& jobs, sql::Lock& lock,
                                       const std::vector<ExportState>& again,
                                       const std::stop_token& stop = {});

// The server's own pass, unless `crossjack export` is at work. Throws an Error that names each problem.
void export_due(const ExportOptions& options, StoredJobs& jobs, const std::stop_token& stop);

}  // namespace crossjack
