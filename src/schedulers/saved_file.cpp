#include "schedulers/saved_file.h"

#include <algorithm>
#include <filesystem>

#include "base/codec/input_file.h"
#include "base/os/log.h"
#include "base/text.h"
#include "schedulers/htcondor/ad_table.h"
#include "schedulers/htcondor/saved_ads.h"
#include "schedulers/slurm/gpu_tracking.h"
#include "schedulers/slurm/padded_table.h"
#include "schedulers/slurm/sacct_json.h"
#include "schedulers/slurm/sacct_parser.h"

namespace crossjack {
namespace {

enum class Form { delimited, padded, json, ads, ad_table };

// By the first line that is a header or opens JSON, since prompts and warnings get saved above those.
Form form_of(std::string_view text, const SavedFile& file, const std::string& name) {
  if (const auto all = trim(text); all.find('\n') == std::string_view::npos &&
                                   all.find('\r') != std::string_view::npos &&
                                   all.find('\0') == std::string_view::npos && !slurm::opens_json(all))
    throw Error("{}: its lines end in CR alone; save it with LF or CRLF", name);
  if (condor::AdTable::names_a_job(file.columns)) return Form::ad_table;
  const bool may_be_ads = file.columns.empty() && condor::starts_job_ads(text);
  for (std::size_t i = 0; i <= slurm::SacctParser::most_title_lines && !text.empty(); ++i) {
    if (slurm::opens_json(text.substr(0, 4096))) return may_be_ads ? Form::ads : Form::json;
    const auto line = take_until(text, '\n').substr(0, 1 << 16);
    if (slurm::PaddedTable::starts_with(line, text.substr(0, text.find('\n')))) return Form::padded;
    if (may_be_ads) continue;
    if (condor::AdTable::is_header(line)) return Form::ad_table;
    if (slurm::RowLayout::from_header(line, file.delimiter, true)) break;
    if (!file.columns.empty() && slurm::RowLayout::from_row(file.columns, line, file.delimiter)) break;
    if (condor::is_other_output(line))
      throw Error(
          "{} is HTCondor's table or log, which lacks the figures of use; save it with -json or -long", name);
  }
  return may_be_ads ? Form::ads : Form::delimited;
}

// One reading of all the files.
class SavedReading {
 public:
  SavedReading(const std::vector<SavedFile>& files, slurm::RunCollector::Options options)
      : files_(files),
        only_slurm_(options.only != nullptr),
        ads_(options.cluster, options.on_run, options.on_record),
        collector_(std::move(options)) {}

  void read_all(const SavedRunSink& sink) {
    for (std::size_t i = 0; i < files_.size(); ++i) {
      try {
        read_file(i, sink.on_progress);
      } catch (const Error& error) {
        if (!sink.on_bad_file) throw;
        has_text_ = true;
        if (!only_slurm_) sink.on_bad_file(error);
      }
    }
    if (!has_text_) throw Error("these {} files are empty", files_.size());
    ads_.finish();
    collector_.finish();
  }

  [[nodiscard]] std::size_t skipped() const { return ads_.skipped() + collector_.skipped(); }
  [[nodiscard]] const slurm::JobKeys& late_jobs() const { return collector_.late_jobs(); }

 private:
  void read_file(std::size_t number, const std::function<void(Figure)>& on_progress) {
    const std::string name = name_of({files_[number]});
    if (number > 0) collector_.next_file(name);
    ads_.turn_to(number, name);
    InputFile input(files_[number].path);
    read(files_[number], input, [&] {
      const Figure share = input.progress();
      if (on_progress)
        on_progress(share ? ratio(static_cast<double>(number) + *share, static_cast<double>(files_.size()))
                          : share);
    });
    collector_.end_file();
  }

  void read(const SavedFile& file, InputFile& input, const std::function<void()>& after_chunk) {
    std::string_view chunk = input.read();
    // condor_history prints nothing on a day without jobs.
    if (trim(chunk).empty()) {
      if (files_.size() == 1) throw Error("{} is empty", input.name());
      if (!only_slurm_) log("{} is empty", input.name());
      return;
    }
    has_text_ = true;
    const auto read_with = [&](auto&& parser) {
      for (; !chunk.empty(); chunk = input.read()) {
        parser.feed(chunk);
        after_chunk();
      }
      parser.finish();
    };
    const Form form = form_of(chunk, file, input.name());
    if (form == Form::delimited) read_with(slurm::SacctParser({file.columns, file.delimiter}, collector_));
    if (form == Form::padded) read_with(slurm::PaddedTable(collector_));
    if (form == Form::json) read_with(slurm::SacctJsonParser(collector_));
    if (only_slurm_) return;
    const auto on_ad = [&](const condor::ClassAd& ad, std::size_t line) { ads_.take(ad, line); };
    const auto on_problem = [&](std::size_t line, std::string_view why) { ads_.skip(line, why); };
    if (form == Form::ads) read_with(condor::AdReader(input.name(), on_ad, on_problem));
    if (form == Form::ad_table) read_with(condor::AdTable(input.name(), file.columns, on_ad, on_problem));
  }

  const std::vector<SavedFile>& files_;
  bool only_slurm_;
  condor::SavedAds ads_;
  slurm::RunCollector collector_;
  bool has_text_ = false;
};

// In full, since sacct takes any start of a field's name.
std::string column_name(std::string_view typed) {
  if (const auto column = slurm::Column::named(typed)) return std::string((*column)->name);
  if (to_lower(typed) == "all")
    throw UsageError("--columns cannot be ALL, whose fields differ between releases; `sacct -e` lists them");
  if (const auto field = slurm::sacct_field(typed); !field.empty()) return std::string(field);
  for (const slurm::ColumnInfo& known : slurm::column_table)
    if (typed.size() < 40 && known.name != "UID" && edit_distance(to_lower(typed), to_lower(known.name)) == 1)
      log("--columns has '{}', which is not read; did you mean {}?", typed, known.name);
  return std::string(typed);
}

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
  slurm::GpuTracking gpu_tracking(slurm::GpuTracking::only_conf);
  const auto count_and_pass = [&](Run&& run) {
    ++runs;
    gpu_tracking.correct(run);
    sink.on_run(std::move(run));
  };
  slurm::RunCollector::Options options{.source = name_of({files.front()}),
                                       .cluster = files.front().cluster,
                                       .date_order = files.front().date_order,
                                       .on_run = count_and_pass,
                                       .on_problem = log_line,
                                       .on_record = sink.on_record,
                                       .saved = true,
                                       .can_read_again = can_read_again(files)};
  SavedReading first(files, options);
  first.read_all(sink);
  std::size_t skipped = first.skipped();
  // A large input is streamed, so a job whose steps come much later is read again, whole.
  if (!first.late_jobs().empty()) {
    options.only = &first.late_jobs();
    options.on_record = nullptr;
    SavedReading second(files, options);
    second.read_all(sink);
    skipped += second.skipped();
  }
  if (runs == 0 && skipped > 0)
    throw Error("{}: none of {} records could be read", name_of(files), files.size() > 1 ? "their" : "its");
  return skipped;
}

std::vector<std::string> parse_column_names(std::string_view text) {
  std::string list(trim(text));
  if (list.find_first_of(",|;") == std::string::npos) std::ranges::replace(list, ' ', ',');
  std::ranges::replace_if(
      list, [](char c) { return c == '|' || c == ';'; }, ',');
  std::vector<std::string> names;
  for (const auto name : split(list, ',')) names.emplace_back(trim(name));
  if (condor::AdTable::names_a_job(names)) return names;
  bool has_id = false;
  for (std::string& name : names) {
    name = column_name(name);
    has_id |= name == "JobID" || name == "JobIDRaw";
  }
  if (!names.empty() && (!has_id || names.size() > slurm::RowLayout::most_columns))
    throw UsageError("--columns must list sacct's fields, with JobID among them, as in JobID,User,State");
  return names;
}

}  // namespace crossjack
