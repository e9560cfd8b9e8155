#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "schedulers/slurm/run_collector.h"

namespace crossjack::slurm {

// Reads the table that sacct prints without -P, in pieces of any size. The dashes below the header give the
// columns. sacct ends a value that does not fit with '+', and what it has cut off stays unknown.
class PaddedTable {
 public:
  explicit PaddedTable(RunCollector& collector) : collector_(collector) {}

  // Whether these lines are a header and its dashes.
  static bool starts_with(std::string_view header, std::string_view dashes);

  void feed(std::string_view text);
  void finish();

 private:
  struct Slot {
    std::optional<Column> column;
    std::size_t from = 0;
    std::size_t width = 0;
    bool was_cut = false;  // In some row so far.
  };

  static std::vector<Slot> slots_of(std::string_view header, std::string_view dashes);
  void take_line();
  void take_row(std::string_view line, std::size_t number);
  static void set_cut_cell(OwnedCells& row, Column column, std::string_view start);
  bool mend_ids(OwnedCells& row);

  RunCollector& collector_;
  std::vector<Slot> slots_;
  std::string line_;
  std::string previous_;  // It may yet prove to be a header.
  std::size_t lines_ = 0;
  std::string job_id_;              // Of the last job's row.
  std::size_t numbered_steps_ = 0;  // Of that job so far. A step whose number is cut off is named by this.
};

}  // namespace crossjack::slurm
