#include "base/text.h"
#include "output/escapes.h"
#include "output/table/table.h"

namespace crossjack::views {

std::string csv_heading(const Row& row) {
  std::vector<std::string> keys;
  keys.reserve(row.size());
  for (const Field& field : row) keys.emplace_back(field.key);
  return join(keys, ",") + "\n";
}

std::string csv_line(const Row& row) {
  std::vector<std::string> cells;
  cells.reserve(row.size());
  // A number's minus is no formula.
  for (const Field& field : row)
    cells.push_back(std::holds_alternative<double>(field.value) ? bare_value(field)
                                                                : csv_text(bare_value(field)));
  return join(cells, ",") + "\n";
}

}  // namespace crossjack::views
