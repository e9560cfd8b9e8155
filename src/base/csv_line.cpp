#include "base/csv_line.h"

#include "base/error.h"
#include "base/text.h"

namespace crossjack {

std::vector<std::string> csv_cells(std::string_view line, char separator, std::string_view place) {
  constexpr std::size_t longest = 64 << 10;
  if (line.size() > longest) throw Error("{} is longer than 64 KiB", place);
  std::vector<std::string> cells(1);
  for (bool quoted = false; const char c : line) {
    if (c == '"') {
      quoted = !quoted;
    } else if (c == separator && !quoted) {
      cells.emplace_back();
    } else {
      cells.back() += c;
    }
  }
  for (std::string& cell : cells) cell = std::string(trim(cell));
  return cells;
}

}  // namespace crossjack
