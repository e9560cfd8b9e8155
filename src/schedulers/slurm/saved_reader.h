#pragma once

#include <memory>
#include "schedulers/saved_file.h"

namespace crossjack::slurm {

// For the output of `sacct -P`, `sacct --json` or plain `sacct`.
std::unique_ptr<SavedReader> saved_reader(const std::vector<SavedFile>& files, const SavedRunSink& sink);

// The fields of a file without a header, by their full names. Throws a UsageError.
std::vector<std::string> column_names(std::vector<std::string> typed);

}  // namespace crossjack::slurm
