#pragma once

#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "schedulers/slurm/columns.h"

namespace crossjack::slurm {

// A row, cut into cells. They point into its text, or into this.
struct CutRow {
  std::vector<std::string_view> cells;
  std::deque<std::string> unquoted;
  std::string_view doubt;  // A column whose text may belong to its neighbour.
};

// The columns and the delimiter of sacct's text. Where a row has too many delimiters, the shapes of the
// columns tell which cell holds them.
class RowLayout {
 public:
  static constexpr std::size_t most_columns = 500;
  static constexpr std::size_t most_spare_delimiters = 500;

  // Nothing if the line is no header. An empty delimiter is found.
  static std::optional<RowLayout> from_header(std::string_view line, std::string_view delimiter, bool quotes);
  // For text without a header. Nothing if the line is no such row.
  static std::optional<RowLayout> from_row(const std::vector<std::string>& names, std::string_view line,
                                           std::string_view delimiter);

  // False if there is no way to make the text a row, or several that differ in a figure. A line with just
  // the right number of cells needs only its ids, unless it must be proved: whoever reads a bad cell will
  // name it.
  bool cut(std::string_view text, CutRow& row, bool must_be_proved = false) const;
  // Whether the line looks like the first of a row, rather than the rest of somebody's text.
  [[nodiscard]] bool starts_row(std::string_view line) const;
  [[nodiscard]] std::size_t delimiters_in(std::string_view text) const;
  // Nothing but blanks and delimiters.
  [[nodiscard]] bool is_empty(std::string_view line) const;
  [[nodiscard]] Cells cells_of(const CutRow& row) const;

  [[nodiscard]] std::size_t size() const { return slots_.size(); }
  [[nodiscard]] bool ends_in_text() const {
    return slots_.back().shape == Shape::text || slots_.back().shape == Shape::comment;
  }
  [[nodiscard]] bool ends_in_size() const {
    return slots_.back().shape == Shape::size || slots_.back().shape == Shape::tres;
  }
  [[nodiscard]] bool has(Column column) const;

 private:
  struct Slot {
    std::optional<Column> column;
    Shape shape;
  };
  class Alignment;

  RowLayout(const std::vector<std::string_view>& names, std::string_view delimiter, bool quotes);
  [[nodiscard]] bool has_ids(const CutRow& row) const;
  bool align(CutRow& row) const;

  std::vector<Slot> slots_;
  std::string delimiter_;
  bool quotes_;
  bool padded_ = false;  // With blanks around its delimiters.
};

}  // namespace crossjack::slurm
