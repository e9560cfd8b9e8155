#include "records/slurm/sacct_parser.h"

#include <algorithm>

#include "model/error.h"
#include "model/job_id.h"
#include "model/text.h"
#include "os/log.h"
#include "records/slurm/fields.h"

namespace crossjack::slurm {
namespace {

std::vector<std::string_view> split_at(std::string_view text, std::string_view delimiter) {
  std::vector<std::string_view> cells;
  for (auto end = text.find(delimiter); end != std::string_view::npos; end = text.find(delimiter)) {
    cells.push_back(text.substr(0, end));
    text.remove_prefix(end + delimiter.size());
  }
  cells.push_back(text);
  return cells;
}

// A column that sacct does not have reads as empty.
class Row {
 public:
  Row(const std::vector<std::string>& header, std::vector<std::string_view> cells)
      : header_(header), cells_(std::move(cells)) {}

  std::string_view operator[](std::string_view column) const {
    const auto index = static_cast<std::size_t>(std::ranges::find(header_, column) - header_.begin());
    return index < cells_.size() ? cells_[index] : std::string_view();
  }

  [[nodiscard]] Figure count(std::string_view column) const {
    return to_number<std::uint32_t>((*this)[column]);
  }
  [[nodiscard]] Figure time(std::string_view column) const { return positive(count(column)); }
  // "CANCELLED by 1000" is CANCELLED.
  [[nodiscard]] std::string state() const { return std::string(word_at((*this)["State"], 0)); }
  [[nodiscard]] std::string node_list() const {
    const auto list = (*this)["NodeList"];
    return std::string(list == "None assigned" ? "" : list);
  }
  // Slurm prints zero for what it has not gathered, or not yet.
  [[nodiscard]] Figure cpu_seconds() const {
    return time("End") ? positive(parse_duration((*this)["TotalCPU"])) : std::nullopt;
  }

  static Figure positive(Figure figure) { return figure > 0.0 ? figure : std::nullopt; }

 private:
  const std::vector<std::string>& header_;
  std::vector<std::string_view> cells_;
};

StepRecord step_from(const Row& row, std::string_view name) {
  StepRecord step;
  step.name = name;
  step.program = row["JobName"];
  step.state = row.state();
  step.node_list = row.node_list();
  step.started_at = row.time("Start");
  step.ended_at = row.time("End");
  step.nodes = row.count("NNodes");
  step.tasks = row.count("NTasks");
  step.cpu_seconds = row.cpu_seconds();
  step.largest_task_bytes = Row::positive(parse_size(row["MaxRSS"]));
  step.all_tasks_bytes = Row::positive(parse_size(tres_entry(row["TRESUsageInTot"], "mem")));
  step.read_bytes = parse_size(tres_entry(row["TRESUsageInTot"], "fs/disk"));
  step.write_bytes = parse_size(tres_entry(row["TRESUsageOutTot"], "fs/disk"));
  return step;
}

void read_allocation(const Row& row, Run& run) {
  const auto tres = row["AllocTRES"];
  run.node_list = row.node_list();
  run.requested_cpus = Row::positive(row.count("ReqCPUS"));
  if (const Figure minutes = row.count("TimelimitRaw"))
    run.time_limit_seconds = Row::positive(*minutes * minute);
  if (!run.started_at) return;
  run.cpus = Row::positive(row.count("NCPUS"));
  run.gpus = count_gpus(tres);
  run.memory_bytes = Row::positive(parse_size(tres_entry(tres, "mem"), mebibyte));
  if (!run.memory_bytes)
    run.memory_bytes = parse_requested_memory(row["ReqMem"], run.cpus, row.count("NNodes"));
}

std::optional<Run> run_from(const Row& row) {
  Run run;
  run.scheduler = "slurm";
  run.cluster = row["Cluster"];
  run.id = row["JobID"];
  run.raw_id = row["JobIDRaw"];
  const Figure submitted_at = row.time("Submit");
  run.state = row.state();
  if (!all_digits(run.raw_id) || !all_digits(run.group_id()) || !submitted_at || run.state.empty())
    return std::nullopt;
  for (const auto sluid : {row["SLUID"], row["OriginalSLUID"]})
    if (is_sluid(sluid) && std::ranges::count(run.sluids, sluid) == 0) run.sluids.emplace_back(sluid);
  run.name = row["JobName"];
  run.user = row["User"];
  run.uid = to_number<std::uint32_t>(row["UID"]);
  run.account = row["Account"];
  run.partition = row["Partition"];
  run.submitted_at = *submitted_at;
  // A job that was cancelled in the queue is given a start time too, but no nodes.
  if (row["NodeList"] != "None assigned") run.started_at = row.time("Start");
  run.ended_at = row.time("End");
  // For some seconds, the record of a job that has started can still say that it is waiting.
  if (run.state == "PENDING" && run.started_at && !run.ended_at) run.state = "RUNNING";
  if (run.started_at) run.elapsed_seconds = row.count("ElapsedRaw");
  read_allocation(row, run);

  if (run.started_at && run.ended_at) {
    auto exit = row["ExitCode"];
    run.exit_code = to_number<std::uint32_t>(take_until(exit, ':'));
    // Slurm marks an out-of-memory kill as signal 125, which does not exist.
    if (const auto signal = to_number<std::uint32_t>(exit); signal > 0U && signal <= 64U) run.signal = signal;
  }
  run.cpu_seconds = row.cpu_seconds();
  if (run.cpu_seconds) {
    run.cpu_user_seconds = parse_duration(row["UserCPU"]);
    run.cpu_system_seconds = parse_duration(row["SystemCPU"]);
  }
  return run;
}

}  // namespace

const std::vector<std::string>& wanted_columns() {
  static const std::vector<std::string> columns{
      "JobID",    "JobIDRaw", "SLUID",     "OriginalSLUID", "Cluster",        "User",
      "UID",      "Account",  "Partition", "JobName",       "ExitCode",       "Submit",
      "Eligible", "Start",    "End",       "ElapsedRaw",    "TimelimitRaw",   "NNodes",
      "NCPUS",    "ReqCPUS",  "NTasks",    "NodeList",      "ReqMem",         "AllocTRES",
      "TotalCPU", "UserCPU",  "SystemCPU", "MaxRSS",        "TRESUsageInTot", "TRESUsageOutTot",
      "State"};
  return columns;
}

SacctParser::SacctParser(std::string delimiter, Timestamp recorded_at, std::function<void(Run)> on_run)
    : delimiter_(std::move(delimiter)), recorded_at_(recorded_at), on_run_(std::move(on_run)) {}

void SacctParser::feed(std::string_view text) {
  while (!text.empty()) {
    const bool line_ends = text.find('\n') != std::string_view::npos;
    row_ += take_until(text, '\n');
    if (row_.size() > longest_row) throw Error("a row of sacct's output is longer than 1 MiB");
    if (!line_ends) return;
    delimiters_in_row_ += split_at(std::string_view(row_).substr(line_start_), delimiter_).size() - 1;
    if (!row_.empty() && delimiters_in_row_ + 1 < header_.size()) {
      row_ += '\n';  // It was inside a name.
    } else {
      if (!row_.empty()) take_row(row_);
      row_.clear();
      delimiters_in_row_ = 0;
    }
    line_start_ = row_.size();
  }
}

void SacctParser::finish() {
  if (!row_.empty()) feed("\n");
  if (!row_.empty()) log("sacct's output ends in the middle of a row, which is skipped");
  if (run_) on_run_(*std::exchange(run_, std::nullopt));
}

void SacctParser::take_row(std::string_view text) {
  auto cells = split_at(text, delimiter_);
  if (header_.empty()) {
    header_.assign(cells.begin(), cells.end());
    if (std::ranges::count(header_, "JobIDRaw") == 0)
      throw Error("sacct printed '{}' where its header should be", text.substr(0, 60));
    return;
  }
  const bool whole = cells.size() == header_.size();
  const Row row(header_, std::move(cells));
  auto step_name = row["JobIDRaw"];
  const auto raw_id = take_until(step_name, '.');
  if (whole && !step_name.empty() && run_ && run_->raw_id == raw_id) {
    run_->steps.push_back(step_from(row, step_name));
    return;
  }
  auto next = whole ? run_from(row) : std::nullopt;
  if (!next) {
    log_sparingly("skipping sacct's row for '{}', which makes no sense", row["JobID"].substr(0, 40));
    return;
  }
  next->recorded_at = recorded_at_;
  if (row["Eligible"] == "Unknown" && next->started_at > recorded_at_ - minute) saw_provisional_ = true;
  if (auto previous = std::exchange(run_, std::move(next))) on_run_(std::move(*previous));
}

}  // namespace crossjack::slurm
