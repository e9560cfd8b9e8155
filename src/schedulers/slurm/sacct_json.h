#pragma once

#include <string>
#include <string_view>

#include "schedulers/slurm/run_collector.h"

namespace crossjack::slurm {

// Finds the jobs in the output of `sacct --json` or slurmrestd, or in a bare array of them. It takes the text
// in pieces and parses one job at a time, so the file can be of any size and a damaged job costs only itself.
class SacctJsonParser {
 public:
  static constexpr std::size_t largest_job = 64 << 20;
  static constexpr std::size_t deepest_nesting = 32;

  explicit SacctJsonParser(RunCollector& collector) : collector_(collector) {}

  // They throw an Error if the text is not such JSON at all.
  void feed(std::string_view text);
  void finish();

 private:
  void take_outside(char c);
  void open(char bracket);
  void close(char bracket);

  RunCollector& collector_;
  std::size_t line_ = 1;
  std::size_t depth_ = 0;
  std::size_t list_depth_ = 0;  // Of the list of jobs; zero outside it.
  bool in_errors_ = false;
  bool saw_list_ = false;
  bool in_string_ = false;
  bool escaped_ = false;
  std::string key_;      // The start of the last string outside a job.
  std::string outside_;  // The line so far, while no JSON is open.
  std::string command_;  // From "meta", while it is being read.
  std::string job_;
  std::size_t job_line_ = 0;
};

// Whether JSON opens at the start of the text, and not a prompt such as "[ann@login ~]$".
bool opens_json(std::string_view text);

// Hands one job's object to the collector as rows. Its shape differs between releases.
void take_json_job(std::string_view object, std::size_t line, RunCollector& collector);

}  // namespace crossjack::slurm
