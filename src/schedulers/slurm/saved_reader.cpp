#include "schedulers/slurm/saved_reader.h"

#include "base/error.h"
#include "base/os/log.h"
#include "base/text.h"
#include "schedulers/slurm/gpu_tracking.h"
#include "schedulers/slurm/padded_table.h"
#include "schedulers/slurm/sacct_json.h"
#include "schedulers/slurm/sacct_parser.h"

namespace crossjack::slurm {
namespace {

// In full, since sacct takes any start of a field's name.
std::string column_name(std::string_view typed) {
  if (const auto column = Column::named(typed)) return std::string((*column)->name);
  if (to_lower(typed) == "all")
    throw UsageError("--columns cannot be ALL, whose fields differ between releases; `sacct -e` lists them");
  if (const auto field = sacct_field(typed); !field.empty()) return std::string(field);
  for (const ColumnInfo& known : column_table)
    if (typed.size() < 40 && known.name != "UID" && edit_distance(to_lower(typed), to_lower(known.name)) == 1)
      log_sparingly("--columns has '{}', which is not read; did you mean {}?", typed, known.name);
  return std::string(typed);
}

class SavedSacct final : public SavedReader {
 public:
  explicit SavedSacct(RunCollector::Options options) : options_(options), collector_(std::move(options)) {}

  [[nodiscard]] std::optional<std::size_t> first_line_in(std::string_view start,
                                                         const SavedFile& file) const override {
    const auto found = form_of(start, file);
    return found ? std::optional(found->line) : std::nullopt;
  }

  void begin_file(std::size_t number, const std::string& name) override {
    if (number > 0) collector_.next_file(name);
  }

  void read(std::string_view start, const SavedFile& file, const NextChunk& next) override {
    const std::vector<std::string> columns = column_names(file.columns);
    const Form form = form_of(start, file).value_or(Found{}).form;
    if (form == Form::json) return feed(SacctJsonParser(collector_), start, next);
    if (form == Form::padded) return feed(PaddedTable(collector_), start, next);
    feed(SacctParser({columns, file.delimiter}, collector_), start, next);
  }

  void end_file() override { collector_.end_file(); }

  std::size_t finish() override {
    collector_.finish();
    return collector_.skipped();
  }

  // A large input is streamed, so a job whose steps come much later is read again, whole.
  [[nodiscard]] std::unique_ptr<SavedReader> second_reader() const override {
    if (collector_.late_jobs().empty()) return nullptr;
    RunCollector::Options options = options_;
    options.only = &collector_.late_jobs();
    options.on_record = nullptr;
    return std::make_unique<SavedSacct>(std::move(options));
  }

 private:
  enum class Form { delimited, padded, json };
  struct Found {
    Form form = Form::delimited;
    std::size_t line = 0;
  };

  static std::optional<Found> form_of(std::string_view text, const SavedFile& file) {
    for (std::size_t i = 0; i <= SacctParser::most_title_lines && !text.empty(); ++i) {
      if (opens_json(text.substr(0, 4096))) return Found{Form::json, i};
      const auto line = take_until(text, '\n').substr(0, 1 << 16);
      if (PaddedTable::starts_with(line, text.substr(0, text.find('\n')))) return Found{Form::padded, i};
      if (RowLayout::from_header(line, file.delimiter, true)) return Found{Form::delimited, i};
    }
    return std::nullopt;
  }

  RunCollector::Options options_;
  RunCollector collector_;
};

}  // namespace

std::vector<std::string> column_names(std::vector<std::string> typed) {
  bool has_id = false;
  for (std::string& name : typed) {
    name = column_name(name);
    has_id |= name == "JobID" || name == "JobIDRaw";
  }
  if (!typed.empty() && (!has_id || typed.size() > RowLayout::most_columns))
    throw UsageError("--columns must list sacct's fields, with JobID among them, as in JobID,User,State");
  return typed;
}

std::unique_ptr<SavedReader> saved_reader(const std::vector<SavedFile>& files, const SavedRunSink& sink) {
  const auto on_run = [tracking = std::make_shared<GpuTracking>(GpuTracking::only_conf),
                       pass = sink.on_run](Run&& run) {
    tracking->correct(run);
    pass(std::move(run));
  };
  return std::make_unique<SavedSacct>(RunCollector::Options{.source = name_of({files.front()}),
                                                            .cluster = files.front().cluster,
                                                            .date_order = files.front().date_order,
                                                            .on_run = on_run,
                                                            .on_problem = log_line,
                                                            .on_record = sink.on_record,
                                                            .saved = true,
                                                            .can_read_again = can_read_again(files)});
}

}  // namespace crossjack::slurm
