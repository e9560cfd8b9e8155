#pragma once

#include <string>
#include <string_view>
#include <vector>

// Reads one line of CSV, with any separator. A cell in quotes can hold the separator, and "" for a quote.
// A quote elsewhere in a cell is an ordinary character.

namespace crossjack {

// The length of the quoted part at the start of the text, with its quotes. Zero if there is none.
std::size_t quoted_length(std::string_view text);

// The cell's text, without the blanks and quotes around it, and with each "" as one quote.
std::string cell_text(std::string_view cell);
// Leaves each "" as it is, and so needs no copy. It is for names and numbers.
std::string_view without_quotes(std::string_view cell);

// Removes the first cell and its separator from the line, and returns the cell as it is written.
std::string_view take_cell(std::string_view& line, char separator);
// Each cell as it is written. An empty line has one. Where the separator is a blank, several count as one.
std::vector<std::string_view> split_cells(std::string_view line, char separator);

// Each cell, unquoted. Throws an Error for a line of more than 64 KiB, which names the line as `place`.
std::vector<std::string> csv_cells(std::string_view line, char separator, std::string_view place);

}  // namespace crossjack
