#pragma once

#include <functional>
#include <list>
#include <string>

#include "base/times.h"
#include "model/run.h"
#include "schedulers/slurm/columns.h"
#include "schedulers/slurm/run_gatherer.h"

namespace crossjack::slurm {

// Makes runs of the rows of jobs and steps, and reports what is wrong with them.
class RunCollector {
 public:
  struct Options {
    std::string source;   // For messages.
    std::string cluster;  // Of rows that name none.
    DateOrder date_order = DateOrder::unknown;
    std::function<void(Run&&)> on_run;
    std::function<void(const std::string&)> on_problem;
    std::function<void(std::size_t file, const Run&)> on_record;  // Each job's own row, as it is read.
    bool saved = false;             // So its rows may have been sorted, filtered or through a spreadsheet.
    bool can_read_again = false;    // See `late_jobs`.
    const JobKeys* only = nullptr;  // The jobs to read again. Their rows' faults are not told twice.
  };

  explicit RunCollector(Options options);
  RunCollector(const RunCollector&) = delete;
  RunCollector& operator=(const RunCollector&) = delete;
  ~RunCollector() = default;

  // A cell that makes no sense is named, and costs only its own figure.
  void take(const Cells& cells, std::size_t line);
  // Text beside the rows, which may be the command that printed them.
  void take_title(std::string_view text) { gatherer_.window_of(file()).note_command(text); }
  void skip(std::size_t line, std::string_view what, std::string_view why);
  void remark(std::size_t line, std::string_view text);
  void next_file(std::string source);
  // Both throw a UsageError if the dates stayed ambiguous.
  void end_file();
  void finish();

  [[nodiscard]] const std::string& source() const { return sources_.back(); }
  // How many rows could not be given to any job.
  [[nodiscard]] std::size_t skipped() const { return skipped_; }
  // After `finish`: the jobs of steps that came when their job may have been handed over.
  [[nodiscard]] const JobKeys& late_jobs() const { return late_jobs_; }
  // When a job starts within seconds of its submission, slurmdbd makes up a record from its first step: one
  // node, no array, no time of eligibility. The real one follows within five seconds.
  [[nodiscard]] Timestamp latest_provisional_start() const { return provisional_start_; }

 private:
  struct HeldRow {
    HeldRow(const Cells& row, std::size_t number) : cells(row), line(number) {}

    OwnedCells cells;
    std::size_t line;
  };

  [[nodiscard]] std::size_t file() const { return sources_.size() - 1; }
  void remark_at(RowPlace place, std::string_view text);
  void read(const Cells& cells, std::size_t line);
  void read_job(const Cells& cells, std::size_t line);
  void read_step(const Cells& cells, std::size_t line);
  void report_bad_fields(const Cells& cells, std::size_t line);
  void hold(const Cells& cells, std::size_t line);

  Options options_;
  std::vector<std::string> sources_;
  TimeReader times_;
  RunGatherer gatherer_;
  std::vector<BadField> bad_;  // Of the row at hand.
  bool named_a_bad_time_ = false;
  std::list<HeldRow> held_;  // From the first ambiguous date until one shows the order.
  std::string ambiguity_;
  JobKeys late_jobs_;
  std::size_t skipped_ = 0;
  std::size_t remarks_ = 0;
  Timestamp provisional_start_ = 0;
};

}  // namespace crossjack::slurm
