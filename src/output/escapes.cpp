#include "output/escapes.h"

#include <fmt/core.h>

#include "base/text.h"

namespace crossjack::views {

std::string html_text(std::string_view text) {
  std::string safe;
  for (const char c : printable(text))
    safe += std::string_view("<>&\"'").find(c) == std::string_view::npos ? std::string(1, c)
                                                                         : fmt::format("&#{};", int{c});
  return safe;
}

// A spreadsheet would run a cell that starts like a formula.
std::string csv_text(std::string_view text) {
  std::string safe = printable(text);
  if (trim(safe).find_first_of("=+-@") == 0) safe.insert(0, "'");
  if (safe.find_first_of(",;\"") == std::string::npos) return safe;
  std::string quoted = "\"";
  for (const char c : safe) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + "\"";
}

}  // namespace crossjack::views
