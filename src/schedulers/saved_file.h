#pragma once

#include <functional>
#include <string>
#include <vector>

#include <memory>
#include <optional>
#include "base/times.h"
#include "model/run.h"

namespace crossjack {

// A scheduler's output that someone has saved.
struct SavedFile {
  std::string path;
  std::vector<std::string> columns;  // If it has no header; as they were typed.
  std::string delimiter;
  std::string cluster;  // If its records name none.
  DateOrder date_order = DateOrder::unknown;
};

// The value of --columns.
std::vector<std::string> split_columns(std::string_view text);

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

// Reads one scheduler's saved forms. One reader serves all the files of a reading.
class SavedReader {
 public:
  // Gives the next piece of the file; empty at its end.
  using NextChunk = std::function<std::string_view()>;

  SavedReader() = default;
  SavedReader(const SavedReader&) = delete;
  SavedReader& operator=(const SavedReader&) = delete;
  virtual ~SavedReader() = default;

  // Prompts and warnings get saved above the records, so this gives the line of the file's start at which
  // the reader's form begins. The reader with the earliest line gets the file; of equals, the later one.
  [[nodiscard]] virtual std::optional<std::size_t> first_line_in(std::string_view start,
                                                                 const SavedFile& file) const = 0;

  // Every reader hears of each file's beginning and end.
  virtual void begin_file(std::size_t number, const std::string& name) = 0;
  virtual void read(std::string_view start, const SavedFile& file, const NextChunk& next) = 0;
  virtual void end_file() {}

  // Passes on the runs that it has held back. Returns how many records it has skipped in this reading.
  virtual std::size_t finish() = 0;
  // After `finish`: a reader for a second reading of the files, if some jobs need one.
  [[nodiscard]] virtual std::unique_ptr<SavedReader> second_reader() const { return nullptr; }

 protected:
  static void feed(auto&& parser, std::string_view chunk, const NextChunk& next) {
    for (; !chunk.empty(); chunk = next()) parser.feed(chunk);
    parser.finish();
  }
};

// Reads one or more files, which differ only in their paths, as if they were one. Logs and skips each record
// that cannot be identified, and returns how many there were. Throws an Error if a file is of no use.
std::size_t read_saved_files(const std::vector<SavedFile>& files, const SavedRunSink& sink);

inline std::size_t read_saved_file(const SavedFile& file, const std::function<void(Run&&)>& on_run,
                                   const std::function<void(Figure)>& on_progress = {}) {
  return read_saved_files({file}, {on_run, on_progress});
}

}  // namespace crossjack
