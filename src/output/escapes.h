#pragma once

#include <string>
#include <string_view>

// Any text, made so that it stays text.

namespace crossjack::views {

std::string html_text(std::string_view text);  // Between tags, or in a quoted attribute.
std::string csv_text(std::string_view text);   // One cell.

}  // namespace crossjack::views
