#pragma once

#include <string>
#include <string_view>

#include "base/units.h"

// Any text, made so that it stays text.

namespace crossjack::views {

std::string html_text(std::string_view text);  // Between tags, or in a quoted attribute.
std::string csv_text(std::string_view text);   // One cell.
std::string csv_number(Figure figure);

}  // namespace crossjack::views
