#include "base/labels.h"

#include "base/text.h"

namespace crossjack {

std::string labels(std::initializer_list<std::pair<std::string_view, std::string_view>> pairs) {
  std::string text;
  for (const auto& [name, value] : pairs) {
    text.append(text.empty() ? "" : ",").append(name).append("=\"");
    for (const char c : printable(value)) text.append(c == '"' || c == '\\' ? "\\" : "") += c;
    text += '"';
  }
  return text;
}

}  // namespace crossjack
