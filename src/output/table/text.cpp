#include <algorithm>
#include <numeric>

#include "base/text.h"
#include "output/table/table.h"

namespace crossjack::views {
namespace {

struct ColumnWidths {
  std::vector<std::size_t> cells;
  std::size_t gap = 2;
};

ColumnWidths column_widths(const std::vector<Row>& rows, const TextLayout& layout) {
  ColumnWidths widths;
  for (std::size_t i = 0; i < rows.front().size(); ++i) {
    std::size_t width = width_of(trim(rows.front()[i].title));
    for (const Row& row : rows) width = std::max(width, width_of(shown_value(row.at(i))));
    widths.cells.push_back(std::min(width, layout.widest_cell));
  }
  if (layout.shrinking_column == TextLayout::none) return widths;

  constexpr std::size_t narrowest = 4;
  constexpr std::size_t fair = 14;
  std::size_t& shrinking = widths.cells.at(layout.shrinking_column);
  const std::size_t others =
      std::accumulate(widths.cells.begin(), widths.cells.end(), std::size_t{0}) - shrinking;
  const auto room = [&] {
    return Screen::columns - std::min(Screen::columns, others + widths.gap * (widths.cells.size() - 1));
  };
  if (layout.may_narrow_gaps && room() < std::min(shrinking, fair)) widths.gap = 1;
  shrinking = std::min(shrinking, std::max(room(), narrowest));
  return widths;
}

// Neighbours with the same tone make one piece.
std::vector<Piece> pieces_of(const Row& row, const ColumnWidths& widths, std::string_view indent) {
  std::vector<Piece> pieces{{std::string(indent)}};
  for (std::size_t i = 0; i < widths.cells.size(); ++i) {
    const Field& field = row[i];
    if (field.tone != pieces.back().tone) pieces.push_back({"", field.tone});
    pieces.back().text.append(i > 0 ? widths.gap : 0, ' ');
    pieces.back().text += (is_figure(field) ? align_right : align_left)(shown_value(field), widths.cells[i]);
  }
  std::string& last = pieces.back().text;
  last.erase(last.find_last_not_of(' ') + 1);
  return pieces;
}

}  // namespace

void show_table(Screen& screen, const std::vector<Row>& rows, const TextLayout& layout) {
  if (rows.empty()) return;
  const ColumnWidths widths = column_widths(rows, layout);
  Row heading;
  for (const Field& field : rows.front())
    heading.push_back({.key = "",
                       .value = Worded{std::string(trim(field.title)), is_figure(field)},
                       .tone = layout.heading});
  screen.gap();
  screen.line(pieces_of(heading, widths, layout.indent), layout.widest_line);
  for (const Row& row : rows) screen.line(pieces_of(row, widths, layout.indent), layout.widest_line);
}

std::string rows_text(const std::vector<Row>& rows, std::string_view indent) {
  Screen screen(/*colour=*/false);
  show_table(screen, rows,
             {.widest_cell = TextLayout::none, .widest_line = TextLayout::none, .indent = indent});
  return screen.text();
}

}  // namespace crossjack::views
