#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "model/run.h"
#include "schedulers/slurm/row_reader.h"

namespace crossjack::slurm {

class TooManySteps : public Error {
 public:
  using Error::Error;
};

// All rows that have one job id, in any order: the runs of a requeued job, their steps, and repeats.
class JobRows {
 public:
  static constexpr std::size_t most_steps = 100'000;

  struct RunRow {
    Run run;
    std::size_t file = 0;
    RowKind kind = RowKind::job;
    bool cpu_is_in_steps = false;      // The row has no column for it.
    std::unique_ptr<StepRow> as_step;  // A spreadsheet saves the id of step 47.0 as 47.
    std::vector<StepRow> steps;
    bool is_merged = false;  // From several rows.
  };

  void add(RunRow&& row);
  // `follows` is whether the row before it had this id too. Throws TooManySteps.
  void add(StepRow&& step, bool follows);

  [[nodiscard]] bool has_run() const { return !runs_.empty(); }
  [[nodiscard]] Timestamp latest_start() const;

  // Makes a run of the steps, for a file that has no job's own row. It has no allocation.
  void add_stand_in(const std::string& cluster, const std::string& id);
  // Gives each run its steps. `mends` also undoes what saving, sorting and joining files do to rows.
  void assemble(bool mends, bool lacks_a_step);
  [[nodiscard]] std::vector<RunRow>& runs() { return runs_; }

 private:
  void find_steps_zero();
  [[nodiscard]] bool is_in_order() const;
  void deal_steps();
  void merge_repeats();

  std::vector<RunRow> runs_;
  std::vector<StepRow> strays_;  // They did not come right after a run's row or its other steps.
  bool last_was_stray_ = false;
};

// Makes those figures of the run unknown.
void forget(Run& run, LostSums lost);

}  // namespace crossjack::slurm
