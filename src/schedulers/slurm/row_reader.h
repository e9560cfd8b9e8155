#pragma once

#include "base/times.h"
#include "model/run.h"
#include "schedulers/slurm/columns.h"

// The cells of one row as a record, from whichever columns it has. A cell that makes no sense costs its own
// figure, and is added to `bad`.

namespace crossjack::slurm {

struct BadField {
  Column column;
  std::string_view what;  // What it should have been, such as "a count".
};

// The sums over a job's steps that lack a term.
struct LostSums {
  bool memory = false;
  bool io = false;
};

struct StepRow {
  StepRecord step;
  LostSums lost;
};

// Without its steps. `recorded_at` is the last moment that the row itself shows.
Run read_job_row(const Cells& cells, TimeReader& times, std::vector<BadField>& bad);
// `not_before` settles a time in the hour that comes twice.
StepRow read_step_row(const Cells& cells, TimeReader& times, Timestamp not_before,
                      std::vector<BadField>& bad);

// Empty for a job's own row.
std::string_view step_name_in(const Cells& cells);
// The same for a job's row and for those of its steps.
std::string_view job_id_in(const Cells& cells);

// sacct fills some columns only for jobs and some only for steps, which tells rows apart where their ids
// have been damaged.
enum class RowKind { job, step, unknown };
RowKind kind_by_cells(const Cells& cells);

}  // namespace crossjack::slurm
