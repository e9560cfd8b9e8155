#include "schedulers/slurm/run_collector.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "schedulers/slurm/fields.h"
#include "schedulers/slurm/row_reader.h"

namespace crossjack::slurm {
namespace {

constexpr std::size_t most_remarks = 100;
constexpr std::size_t most_held_rows = 30'000;

std::string row_title(const Cells& cells) {
  const auto id = cells[cells["JobID"].empty() ? Column("JobIDRaw") : Column("JobID")];
  return fmt::format("{} {}", step_name_in(cells).empty() ? "job" : "step", id.substr(0, 40));
}

// A program that takes ids for numbers can save job 47 as 47.0.
bool is_job_with_decimals(const Cells& cells, std::string_view step) {
  return step.find_first_not_of('0') == std::string_view::npos && cells["MaxRSS"].empty() &&
         cells["NTasks"].empty() && !(cells["User"].empty() && cells["Timelimit"].empty());
}

}  // namespace

RunCollector::RunCollector(Options options)
    : options_(std::move(options)),
      sources_{options_.source},
      times_(options_.date_order),
      gatherer_({options_.saved, options_.only, options_.on_run,
                 [this](RowPlace place, const std::string& text) { remark_at(place, text); }}) {}

void RunCollector::remark_at(RowPlace place, std::string_view text) {
  if (++remarks_ <= most_remarks)
    options_.on_problem(fmt::format("{}, line {}: {}", sources_[place.file], place.line, text));
}

void RunCollector::remark(std::size_t line, std::string_view text) {
  if (options_.only == nullptr) remark_at({file(), line}, text);
}

void RunCollector::skip(std::size_t line, std::string_view what, std::string_view why) {
  // It may be a step's row, and that step the one that used the memory.
  const std::string last(gatherer_.last_id());
  if (!last.empty() && what.find(last + ".") != std::string_view::npos) gatherer_.lose_step_of(last);
  const auto from_id = what.substr(std::min(what.find_first_of("0123456789"), what.size()));
  if (const auto dot = from_id.find('.');
      dot != std::string_view::npos && is_record_id(from_id.substr(0, dot)))
    gatherer_.lose_step_of(from_id.substr(0, dot));
  if (options_.only == nullptr) ++skipped_;
  remark(line, fmt::format("skipping {}: {}", what, why));
}

void RunCollector::report_bad_fields(const Cells& cells, std::size_t line) {
  std::vector<std::string> clauses;
  bool has_time = false;
  for (const auto& [column, what] : bad_) {
    // One format is behind all such times, so it is named once.
    if (what == "a time" && options_.saved) {
      if (std::exchange(named_a_bad_time_, true)) continue;
      has_time = true;
    }
    clauses.push_back(
        fmt::format("its {} is '{}', which is not {}", column->name, cells[column].substr(0, 40), what));
  }
  if (clauses.empty()) return;
  remark(line, fmt::format("{}: {}; {}", row_title(cells), join(clauses, ", and "),
                           has_time ? "such times are left out. Save the file with SLURM_TIME_FORMAT=standard"
                                    : "the rest of the row is read"));
}

void RunCollector::read_step(const Cells& cells, std::size_t line) {
  const auto id = job_id_in(cells);
  StepRow step = read_step_row(cells, times_, gatherer_.start_of(id), bad_);
  const std::string cluster = cells["Cluster"].empty() ? options_.cluster : to_lower(cells["Cluster"]);
  if (!bad_.empty()) report_bad_fields(cells, line);
  gatherer_.take(cluster, id, std::move(step), {file(), line});
}

void RunCollector::read_job(const Cells& cells, std::size_t line) {
  JobRows::RunRow row{.run = read_job_row(cells, times_, bad_),
                      .kind = kind_by_cells(cells),
                      .cpu_is_in_steps = !cells.has("TotalCPU") && !cells.has("UserCPU")};
  if (!bad_.empty()) report_bad_fields(cells, line);
  if (options_.saved && row.kind != RowKind::job && all_digits(row.run.id))
    row.as_step = std::make_unique<StepRow>(read_step_row(cells, times_, 0, bad_));
  if (row.run.cluster.empty()) row.run.cluster = options_.cluster;
  if (cells["Eligible"] == "Unknown")
    provisional_start_ = std::max(provisional_start_, row.run.started_at.value_or(0));
  if (options_.on_record) options_.on_record(file(), row.run);
  gatherer_.take(job_id_in(cells), std::move(row), {file(), line});
}

void RunCollector::read(const Cells& cells, std::size_t line) {
  bad_.clear();
  try {
    const auto step = step_name_in(cells);
    if (step.empty()) return read_job(cells, line);
    if (!options_.saved || !is_job_with_decimals(cells, step)) return read_step(cells, line);
    Cells plain = cells;
    for (const Column id : {Column("JobID"), Column("JobIDRaw")})
      plain.set(id, cells[id].substr(0, cells[id].find('.')));
    read_job(plain, line);
  } catch (const AmbiguousDate& error) {
    ambiguity_ = fmt::format("{}, line {}: {}", source(), line, error.what());
    held_.emplace_back(cells, line);
  } catch (const TooManySteps& error) {
    skip(line, row_title(cells), error.what());
  }
}

void RunCollector::hold(const Cells& cells, std::size_t line) {
  if (held_.size() == most_held_rows) end_file();
  held_.emplace_back(cells, line);
  for (const Column column : {Column("Submit"), Column("Start"), Column("End")}) {
    try {
      times_.read(cells[column]);
    } catch (const AmbiguousDate&) {
      continue;
    }
  }
  if (times_.order() == DateOrder::unknown) return;
  for (const HeldRow& row : std::exchange(held_, {})) read(row.cells.cells(), row.line);
}

void RunCollector::take(const Cells& cells, std::size_t line) {
  if (held_.empty()) return read(cells, line);
  hold(cells, line);
}

void RunCollector::end_file() {
  if (!std::exchange(held_, {}).empty()) throw UsageError("{}", ambiguity_);
}

void RunCollector::next_file(std::string source) {
  held_.clear();
  sources_.push_back(std::move(source));
  times_ = TimeReader(options_.date_order);
  named_a_bad_time_ = false;
}

void RunCollector::finish() {
  end_file();
  for (RunGatherer::Orphans& orphans : gatherer_.finish()) {
    if (gatherer_.has_streamed() && options_.can_read_again) {
      late_jobs_.insert(std::move(orphans.key));
      continue;
    }
    ++skipped_;
    remark_at(orphans.place,
              fmt::format("skipping steps of job {}: {}", orphans.id,
                          gatherer_.has_streamed()
                              ? "its own row is missing or far above them; read this from a file, not a pipe"
                              : "its own row is missing"));
  }
  if (remarks_ > most_remarks)
    options_.on_problem(fmt::format("{}: {} more such problems; {} skipped in all", source(),
                                    remarks_ - most_remarks,
                                    count_of(static_cast<double>(skipped_), "record")));
}

}  // namespace crossjack::slurm
