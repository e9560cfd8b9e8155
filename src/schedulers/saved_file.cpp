#include "schedulers/saved_file.h"

#include <algorithm>
#include <filesystem>

#include "base/codec/input_file.h"
#include "base/os/log.h"
#include "base/text.h"
#include "schedulers/scheduler.h"

namespace crossjack {
namespace {

using Readers = std::vector<std::unique_ptr<SavedReader>>;

Readers readers_for(const std::vector<SavedFile>& files, const SavedRunSink& sink) {
  Readers readers;
  for (const Scheduler* scheduler : all_schedulers())
    if (auto reader = scheduler->saved_reader(files, sink)) readers.push_back(std::move(reader));
  return readers;
}

// The first reader says what is wrong with a file that none recognises.
std::size_t reader_of(const Readers& readers, std::string_view start, const SavedFile& file) {
  std::size_t best = 0;
  std::optional<std::size_t> earliest;
  for (std::size_t i = 0; i < readers.size(); ++i) {
    const auto line = readers[i]->first_line_in(start, file);
    if (line && (!earliest || line <= earliest)) std::tie(best, earliest) = std::pair(i, line);
  }
  return best;
}

void refuse_bare_returns(std::string_view start, const std::string& name) {
  const std::string_view text = trim(start);
  const auto has = [&](char byte) { return text.find(byte) != std::string_view::npos; };
  if (has('\r') && !has('\n') && !has('\0') && !text.starts_with('{') && !text.starts_with('['))
    throw Error("{}: its lines end in CR alone; save it with LF or CRLF", name);
}

class SavedReading {
 public:
  SavedReading(const std::vector<SavedFile>& files, const SavedRunSink& sink)
      : files_(files), sink_(sink), readers_(readers_for(files, sink)), reader_of_file_(files.size()) {}

  // Returns how many records were skipped.
  std::size_t read_all() {
    each_file([&](std::size_t number) { read_file(number); }, sink_.on_bad_file);
    if (empty_files_ == files_.size()) throw Error("these {} files are empty", files_.size());
    std::size_t skipped = 0;
    for (const auto& reader : readers_) skipped += reader->finish();
    for (const auto& reader : readers_) skipped += read_again(*reader);
    return skipped;
  }

 private:
  void each_file(const std::function<void(std::size_t)>& read,
                 const std::function<void(const Error&)>& on_bad_file) const {
    for (std::size_t number = 0; number < files_.size(); ++number) {
      try {
        read(number);
      } catch (const Error& error) {
        if (!sink_.on_bad_file) throw;
        on_bad_file(error);
      }
    }
  }

  void read_file(std::size_t number) {
    for (const auto& reader : readers_) reader->begin_file(number, name_of({files_[number]}));
    InputFile input(files_[number].path);
    if (const std::string_view start = input.read(); !trim(start).empty()) {
      refuse_bare_returns(start, input.name());
      reader_of_file_[number] = readers_[reader_of(readers_, start, files_[number])].get();
      read_with(*reader_of_file_[number], number, input, start);
    } else if (files_.size() == 1) {
      throw Error("{} is empty", input.name());
    } else {
      log("{} is empty", input.name());  // condor_history prints nothing on a day without jobs.
      ++empty_files_;
    }
    for (const auto& reader : readers_) reader->end_file();
  }

  std::size_t read_again(const SavedReader& first) {
    const auto second = first.second_reader();
    if (!second) return 0;
    const auto read = [&](std::size_t number) {
      second->begin_file(number, name_of({files_[number]}));
      if (reader_of_file_[number] == &first) {
        InputFile input(files_[number].path);
        read_with(*second, number, input, input.read());
      }
      second->end_file();
    };
    each_file(read, [](const Error& /*told_already*/) {});
    return second->finish();
  }

  void read_with(SavedReader& reader, std::size_t number, InputFile& input, std::string_view start) const {
    reader.read(start, files_[number], [&] {
      const Figure share = input.progress();
      if (sink_.on_progress)
        sink_.on_progress(
            share ? ratio(static_cast<double>(number) + *share, static_cast<double>(files_.size())) : share);
      return input.read();
    });
  }

  const std::vector<SavedFile>& files_;
  const SavedRunSink& sink_;
  Readers readers_;
  std::vector<SavedReader*> reader_of_file_;
  std::size_t empty_files_ = 0;
};

}  // namespace

std::string name_of(const std::vector<SavedFile>& files) {
  if (files.size() != 1) return fmt::format("these {} files", files.size());
  return files.front().path == "-" ? "the standard input" : files.front().path;
}

bool can_read_again(const std::vector<SavedFile>& files) {
  return std::ranges::all_of(files, [](const SavedFile& file) {
    std::error_code error;
    return file.path != "-" && std::filesystem::is_regular_file(file.path, error);
  });
}

std::size_t read_saved_files(const std::vector<SavedFile>& files, const SavedRunSink& sink) {
  std::size_t runs = 0;
  SavedRunSink counting = sink;
  counting.on_run = [&](Run&& run) {
    ++runs;
    sink.on_run(std::move(run));
  };
  const std::size_t skipped = SavedReading(files, counting).read_all();
  if (runs == 0 && skipped > 0)
    throw Error("{}: none of {} records could be read", name_of(files), files.size() > 1 ? "their" : "its");
  return skipped;
}

std::vector<std::string> split_columns(std::string_view text) {
  std::string list(trim(text));
  if (list.find_first_of(",|;") == std::string::npos) std::ranges::replace(list, ' ', ',');
  std::ranges::replace_if(
      list, [](char c) { return c == '|' || c == ';'; }, ',');
  std::vector<std::string> names;
  for (const auto name : split(list, ',')) names.emplace_back(trim(name));

  return names;
}

}  // namespace crossjack
