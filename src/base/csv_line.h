#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace crossjack {

// The cells of one line of a table, without quotes or blanks around them. None can hold a quote or a line
// ending of its own. Throws an Error for a line of more than 64 KiB, which names it as `place`.
std::vector<std::string> csv_cells(std::string_view line, char separator, std::string_view place);

}  // namespace crossjack
