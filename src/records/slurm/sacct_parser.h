#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/run.h"

namespace crossjack::slurm {

// The columns that the parser can use. sacct escapes nothing, so the last is one that users cannot put
// a newline in.
const std::vector<std::string>& wanted_columns();

// Turns the output of `sacct --parsable2 --noconvert`, with its header and with times in epoch seconds,
// into runs. It takes the text in pieces of any size and holds one job at a time.
class SacctParser {
 public:
  static constexpr std::size_t longest_row = 1 << 20;

  // A row that makes no sense is logged and skipped.
  SacctParser(std::string delimiter, Timestamp recorded_at, std::function<void(Run)> on_run);

  void feed(std::string_view text);
  void finish();

  // When a job starts within seconds of its submission, slurmdbd makes up a record from its first step: one
  // node, no array, no time of eligibility. The real one follows within five seconds.
  [[nodiscard]] bool saw_provisional() const { return saw_provisional_; }

 private:
  void take_row(std::string_view text);

  std::string delimiter_;
  Timestamp recorded_at_;
  std::function<void(Run)> on_run_;
  std::vector<std::string> header_;
  std::string row_;
  std::size_t line_start_ = 0;
  std::size_t delimiters_in_row_ = 0;
  std::optional<Run> run_;
  bool saw_provisional_ = false;
};

}  // namespace crossjack::slurm
