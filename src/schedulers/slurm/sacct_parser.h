#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "schedulers/slurm/row_layout.h"
#include "schedulers/slurm/run_collector.h"

namespace crossjack::slurm {

struct TextFormat {
  std::vector<std::string> columns;  // For text without a header.
  std::string delimiter;             // Found if empty.
  bool straight_from_sacct = false;  // So no spreadsheet has quoted its cells.
};

// Finds the rows in the output of `sacct --parsable2`, which it takes in pieces of any size. A row can span
// lines, since sacct prints the newlines in names and commands as they are.
class SacctParser {
 public:
  static constexpr std::size_t longest_row = 4 << 20;
  static constexpr std::size_t most_title_lines = 50;

  SacctParser(TextFormat format, RunCollector& collector);

  // They throw an Error if the text is not sacct's at all.
  void feed(std::string_view text);
  void finish();

 private:
  // Lines that are no row by themselves: the start of one, the rest of the row before, or neither.
  struct Loose {
    std::string text;
    std::string gap;  // The empty lines before it.
    std::size_t line = 0;
    std::size_t delimiters = 0;
    bool starts_row = false;
  };

  void take_line();
  [[nodiscard]] std::optional<RowLayout> header_in_line() const;
  void look_for_layout();
  [[nodiscard]] Error no_layout() const;
  void add_line(const RowLayout& layout);
  void make_line_the_row();
  void add_loose_line(const RowLayout& layout);
  [[nodiscard]] bool row_is_surely_whole(const RowLayout& layout) const;
  bool join_loose(const RowLayout& layout);
  void end_row(const RowLayout& layout);

  TextFormat format_;
  RunCollector& collector_;
  std::optional<RowLayout> layout_;
  std::string first_line_;
  std::size_t lines_ = 0;

  std::string line_;
  CutRow cut_line_;
  // The last whole row, which more lines may yet add to.
  std::string row_;
  CutRow cut_row_;
  std::size_t row_line_ = 0;
  Loose loose_;
  std::string gap_;  // Empty lines, which are part of a row only if more of it follows.
};

}  // namespace crossjack::slurm
