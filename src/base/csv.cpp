#include "base/csv.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace crossjack {

std::size_t quoted_length(std::string_view text) {
  if (!text.starts_with('"')) return 0;
  auto quote = text.find('"', 1);
  while (quote != std::string_view::npos && text.substr(quote + 1).starts_with('"'))
    quote = text.find('"', quote + 2);
  return quote == std::string_view::npos ? 0 : quote + 1;
}

std::string cell_text(std::string_view cell) {
  cell = trim(cell);
  if (quoted_length(cell) != cell.size()) return std::string(cell);
  std::string text;
  for (std::size_t i = 1; i + 1 < cell.size(); i += cell[i] == '"' ? 2 : 1) text += cell[i];
  return text;
}

std::string_view without_quotes(std::string_view cell) {
  cell = trim(cell);
  const bool is_quoted = cell.size() > 1 && cell.starts_with('"') && cell.ends_with('"');
  return is_quoted ? cell.substr(1, cell.size() - 2) : cell;
}

std::string_view take_cell(std::string_view& line, char separator) {
  while (line.starts_with(' ')) line.remove_prefix(1);
  const std::string_view cell = line.substr(0, line.find(separator, quoted_length(line)));
  line.remove_prefix(std::min(cell.size() + 1, line.size()));
  return cell;
}

std::vector<std::string_view> split_cells(std::string_view line, char separator) {
  if (separator == ' ') line = trim(line);
  const bool last_is_empty = line.empty() || line.back() == separator;
  std::vector<std::string_view> cells;
  while (!line.empty()) cells.push_back(take_cell(line, separator));
  if (last_is_empty) cells.emplace_back();
  return cells;
}

std::vector<std::string> csv_cells(std::string_view line, char separator, std::string_view place) {
  constexpr std::size_t longest = 64 << 10;
  if (line.size() > longest) throw Error("{} is longer than 64 KiB", place);
  std::vector<std::string> cells;
  for (const std::string_view cell : split_cells(line, separator)) cells.emplace_back(trim(cell_text(cell)));
  return cells;
}

}  // namespace crossjack
