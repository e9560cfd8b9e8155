#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/times.h"
#include "model/run.h"

namespace crossjack {

// A scheduler's output that someone has saved.
struct SavedFile {
  std::string path;
  std::vector<std::string> columns;  // If it has no header.
  std::string delimiter;
  std::string cluster;  // If its records name none.
  DateOrder date_order = DateOrder::unknown;
};

// For messages: "jobs.txt", or "these 3 files".
std::string name_of(const std::vector<SavedFile>& files);
// Not if one is a pipe.
bool can_read_again(const std::vector<SavedFile>& files);

struct SavedRunSink {
  std::function<void(Run&&)> on_run;        // In a large input, a run that is in it twice can come twice.
  std::function<void(Figure)> on_progress;  // From 0 to 1.
  // Each record as its own file has it, before steps and repeats are joined to it. Files are counted from
  // zero.
  std::function<void(std::size_t file, const Run&)> on_record;
  // If it is set, a file that is of no use does not cost the others.
  std::function<void(const Error&)> on_bad_file;
};

// Reads one or more files, which differ only in their paths, as if they were one. Logs and skips each record
// that cannot be identified, and returns how many there were. Throws an Error if a file is of no use.
std::size_t read_saved_files(const std::vector<SavedFile>& files, const SavedRunSink& sink);

inline std::size_t read_saved_file(const SavedFile& file, const std::function<void(Run&&)>& on_run,
                                   const std::function<void(Figure)>& on_progress = {}) {
  return read_saved_files({file}, {on_run, on_progress});
}

// The value of --columns. Throws a UsageError.
std::vector<std::string> parse_column_names(std::string_view text);

}  // namespace crossjack
