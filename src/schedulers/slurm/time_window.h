#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "model/run.h"
#include "schedulers/slurm/file_edges.h"

namespace crossjack::slurm {

// sacct leaves out the steps that lie outside its -S and -E, and gives a job the CPU time of the others. No
// column says so. This gathers the signs of it in one saved file.
class TimeWindow {
 public:
  // A line above the rows, or the command that JSON names. Other text is ignored.
  void note_command(std::string_view line);
  void note(const Run& run);
  void note(const StepRecord& step);
  // Once a run has all the steps that the file has of it.
  void note_gaps(const Run& run);

  // Why the run's steps cannot be taken for all of them; empty if they can.
  [[nodiscard]] std::string doubt_about(const Run& run) const;
  [[nodiscard]] FileEdges& edges() { return edges_; }

 private:
  [[nodiscard]] bool crosses_named_edge(const Run& run) const;
  [[nodiscard]] bool stands_out(const Run& run) const;

  FileEdges edges_;
  std::string start_option_;
  std::string end_option_;
  bool names_jobs_ = false;
  bool has_cut_job_ = false;
  Figure earliest_end_;  // No window can start later.
  Figure latest_end_;
  Figure latest_job_start_;
};

}  // namespace crossjack::slurm
